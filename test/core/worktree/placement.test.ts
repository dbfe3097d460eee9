// The project and the folder in which a thread works.
import assert from "node:assert/strict";
import { test } from "node:test";
import { newChannel, repos, runInProject, system, worktreeOf } from "../../support/systems/projects.ts";

test("a project is picked by name, and its channel remembers it", async () => {
  const channel = newChannel();
  const [{ name, value }] = await channel.suggestions("pi", "project", "not");
  assert.equal(name, "notes");
  for (const more of [{ project: value }, {}])
    await (await channel.open("$ ls", more)).waitForIdle(/^Output: todo\.txt/);
  await (await newChannel().open("$ ls")).waitForIdle(/^Output: README\.md/);
});

test("what is typed for a project is never a path", async () => {
  for (const project of ["../notes", system.root, "$(touch x)"]) {
    const { original } = await newChannel().command("pi", { prompt: "my words", project });
    assert.match(original.content, /^No one project is called[^]*> my words/);
  }
});

test("two threads with worktrees do not see each other's edits", async () => {
  const one = await runInProject("My App (v2)", "echo one > README.md", { worktree: true });
  const two = await runInProject("My App (v2)", "cat README.md", { worktree: true });
  assert.equal(two.count(/^Output: hello/), 1);
  assert.deepEqual(
    [worktreeOf(one), repos.app].map((repo) => repo.read("README.md")),
    ["one\n", "hello\n"],
  );
  assert.match(await one.status(), new RegExp(`Branch: \`tiller/${one.id}\`, in its own worktree`));
});
