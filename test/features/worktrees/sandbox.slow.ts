// Undo, review, /sh, /file and the worktree's setup in a sandboxed project.
import assert from "node:assert/strict";
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { makeRepo, writeFiles } from "../../support/repo.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";
import { numberedLines, pressAndRestore, review, thenShows, undo, useProjects } from "../../support/projects.ts";

const sandbox = { hosts: [], write: [] };
const files = { "a.txt": numberedLines(20), ".gitignore": ".env\nbuilt\n", ".worktreeinclude": ".env\n" };
const { system, repos, start, worktreeOf } = await useProjects(
  {
    shared: { files, sandbox },
    split: { files, sandbox, worktree: true, setup: "cp .env built; touch ~/escaped; true" },
  },
  {
    env: { GIT_ALLOW_PROTOCOL: "file" },
    prepare({ split }, { root }) {
      writeFiles(root, { ".ssh/id_test": "canary" });
      split.write(".env", "from the project\n");
      split.git(
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "-q",
        "add",
        makeRepo(join(root, "lib")).folder,
        "lib",
      );
      split.git("commit", "-qm", "Add lib");
    },
  },
);

test("the setup runs inside, after the included files and the submodules", NEEDS_SANDBOX, async () => {
  const thread = await start("split", "cat built lib/README.md");
  await thread.shows(/^Output: from the project\nhello/);
  assert.ok(!existsSync(join(system.root, "escaped")));
});

test("a repository that a command has put in a submodule's place is used only inside", NEEDS_SANDBOX, async () => {
  const marker = join(system.root, "ran-outside");
  // A fork's worktree is set up only at its first message, so /sh can run before that.
  const parent = await start("split", "true");
  await parent.command("fork");
  const opened = await parent.threadOf({ id: /<#(\d+)>/.exec((await parent.shows(/^Forked into/)).content)[1] });
  const plant = [
    "git init -q /tmp/planted && cp -r /tmp/planted/.git lib/ && cd lib",
    "git -c user.name=a -c user.email=a@example.invalid commit -q --allow-empty -m A",
    `git config remote.origin.url . && git config remote.origin.uploadpack 'touch ${marker}; false'`,
  ];
  assert.match(await opened.outcome("sh", { command: plant.join(" && ") }), /Exit code 0/);
  await opened.say("hello");
  await opened.shows(/setup did not finish/);
  assert.ok(!existsSync(marker));
});

for (const project of ["shared", "split"])
  test(`undo merges, and Redo and Revert file work, in the project ${project}`, NEEDS_SANDBOX, async () => {
    const thread = await start(project, "sed -i 's/line 2$/pi/' a.txt; echo new > new.txt");
    const repo = project === "split" ? worktreeOf(thread) : repos.shared;
    await thread.shows(/^Changed 2 files/);
    repo.write("a.txt", repo.read("a.txt").replace("line 20", "mine"));
    const undone = await undo(thread);
    assert.match(undone.content, /^\*\*Undid 1 message and 2 files/);
    assert.equal(repo.read("a.txt"), numberedLines(20).replace("line 20", "mine"));
    await pressAndRestore(thread, undone, "Redo");
    assert.equal(repo.read("new.txt"), "new\n");
    const { page } = await review(thread);
    assert.match((await pressAndRestore(thread, page, "Revert file")).content, /Reverted 1 file/);
  });

test("a fork from an earlier message gets that time's files", NEEDS_SANDBOX, async () => {
  const thread = await start("split", "echo one > b.txt");
  await thread.ask("$ echo two > b.txt");
  await thread.command("fork", { from: "echo two", prompt: "$ cat b.txt" });
  const [, id] = /<#(\d+)>/.exec((await thread.shows(/<#\d+>/)).content);
  await (await thread.threadOf({ id })).waitForIdle(/^Output: one$/);
});

test("/sh and /file reach no more than pi's own commands do", NEEDS_SANDBOX, async () => {
  const thread = await start("shared", "true");
  await thread.outcome("sh", { command: "cat ~/.ssh/id_test; touch ~/escaped; echo inside > made" });
  assert.equal(repos.shared.read("made"), "inside\n");
  symlinkSync(join(system.root, ".ssh/id_test"), join(repos.shared.folder, "link"));
  assert.match(await thread.outcome("file", { path: "link" }), /leads outside/);
  await thenShows(thread, () => thread.command("file", { path: "made" }), /inside\n```/);
  assert.equal(thread.count(/canary/), 0);
  assert.ok(!existsSync(join(system.root, "escaped")));

  const { original } = await thread.command("sh", { command: "echo up-$((1+1)); sleep 600" });
  await thread.becomes(original, /up-2/);
  await thread.press(original, "Stop");
  assert.equal(await thread.settled(original), "✓ Stopped");
});
