// A thread's own repository, and its branch in the user's.
import assert from "node:assert/strict";
import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { notesOf, run, undo, useDefaultProjects } from "../../support/projects.ts";
import { makeRepo, repoAt } from "../../support/repo.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";

const files = { "a.txt": "a\n", "docs/b.txt": "b\n" };
const KINDS = ["shallow", "partial", "sparse", "linked", "sha256", "borrowing"];
let upstream;
const { system, repos, start, worktreeOf } = await useDefaultProjects(
  {
    app: { files },
    detached: { files },
    pruned: { files },
    outer: { files, within: "untracked" },
    ...Object.fromEntries(KINDS.map((name) => [name, { files }])),
  },
  {
    prepare(all, { root }) {
      upstream = makeRepo(join(root, "upstream"), files);
      upstream.commit({ "a.txt": "second\n" }, "Second");
      upstream.git("config", "uploadpack.allowFilter", "true");
      const url = `file://${upstream.folder}`;
      const flags = { shallow: ["--depth=1"], partial: ["--filter=blob:none"], sparse: ["--sparse"] };
      for (const name of KINDS) {
        const { folder } = all[name];
        rmSync(folder, { recursive: true });
        if (name === "linked")
          makeRepo(join(root, "main-checkout"), files).git("worktree", "add", "-qb", "topic", folder);
        else if (name === "sha256") repoAt(root).git("init", "-qb", "main", "--object-format=sha256", folder);
        else if (name === "borrowing") repoAt(root).git("clone", "-q", "--shared", upstream.folder, folder);
        else repoAt(root).git("clone", "-q", ...flags[name], url, folder);
        all[name].git("config", "user.name", "test");
        all[name].git("config", "user.email", "test@example.invalid");
      }
      all.sha256.commit(files);
    },
  },
);
const { app } = repos;
const subjectOf = (repo, thread) => repo.git("log", "-1", "--format=%s", `tiller/${thread.id}`);

test(
  "commits reach the thread's branch after a turn, /sh and Commit, and nothing else changes",
  NEEDS_SANDBOX,
  async () => {
    const before = [app.git("for-each-ref"), app.read(".git/config")];
    const thread = await start("app", "echo pi > a.txt");
    assert.ok(statSync(join(worktreeOf(thread).folder, ".git")).isDirectory());
    assert.deepEqual([app.git("for-each-ref"), app.read(".git/config")], before);

    await run(thread, "git commit -qam 'By pi'; git branch -f main; git tag mine");
    assert.equal(subjectOf(app, thread), "By pi");
    await thread.outcome("sh", { command: "git commit -q --amend -m 'By sh'" });
    assert.equal(subjectOf(app, thread), "By sh");
    await run(thread, "echo more >> a.txt");
    await thread.pressDiffButton(await thread.diff(), "Commit", "By the button");
    assert.equal(
      app.git("log", "--format=%s %an", `tiller/${thread.id}`),
      "By the button test\nBy sh test\nFirst test",
    );
    assert.equal(app.git("for-each-ref").replace(/\n.*tiller.*/, ""), before[0]);
    assert.deepEqual([app.read("a.txt"), app.git("status", "--short")], ["a\n", ""]);
    // pi has moved its own copy of main, which must not hide its work from the diff.
    assert.match((await thread.diff()).content, /^\*\*1 file changed/);

    await run(
      thread,
      "git switch -qc other; git commit -q --allow-empty -m 'On another branch'; git switch -q main; git switch -q other",
    );
    assert.equal(subjectOf(app, thread), "On another branch");
  },
);

test("a branch that the user has checked out or added to is left, and the thread says so", NEEDS_SANDBOX, async () => {
  const thread = await start("app", "git commit -q --allow-empty -m One");
  const branch = `tiller/${thread.id}`;
  app.git("switch", "-q", branch);
  await run(thread, "git commit -q --allow-empty -m Two");
  await thread.shows(/latest commits are not on tiller.*checked out in/);
  app.commit({ "mine.txt": "mine\n" }, "Mine");
  app.git("switch", "-q", "main");
  await run(thread, "true");
  const [, commit] = /ask pi to merge (\w+)/.exec((await thread.shows(/someone has added to that branch/)).content);
  await run(thread, "true");
  assert.deepEqual([subjectOf(app, thread), thread.count(/has added/)], ["Mine", 1]);
  await run(thread, `git merge -q -m Joined ${commit}`);
  assert.equal(subjectOf(app, thread), "Joined");
});

test("undo in one thread leaves another thread's file and the user's", NEEDS_SANDBOX, async () => {
  const one = await start("app", "touch one.txt");
  const two = await start("app", "touch two.txt");
  app.write("user.txt", "");
  await undo(one);
  const exists = (repo, name) => existsSync(join(repo.folder, name));
  assert.deepEqual(
    [exists(worktreeOf(one), "one.txt"), exists(worktreeOf(two), "two.txt"), exists(app, "user.txt")],
    [false, true, true],
  );
  rmSync(join(app.folder, "user.txt"));
});

test("a worktree that is clean and merged follows its base, and one with work stays", NEEDS_SANDBOX, async () => {
  const [clean, busy] = [await start("app", "true"), await start("app", "echo draft > draft.txt")];
  app.commit({ "news.txt": "first\n" });
  assert.equal(await run(clean, "cat news.txt"), "first");
  assert.match(notesOf(system), /moved to the latest main, which changed \["news\.txt"\]/);
  assert.equal(await run(busy, "ls news.txt 2> /dev/null; git show main:news.txt"), "first");

  await run(clean, "echo pi > pi.txt; git add -A; git commit -qm Squash");
  app.git("merge", "-q", "--squash", `tiller/${clean.id}`);
  app.commit({ "pi.txt": "pi\n" }, "Squashed");
  app.commit({ "news.txt": "second\n" });
  assert.equal(await run(clean, "cat news.txt pi.txt"), "second\npi");
});

test("a project on a detached HEAD gets a worktree, and Merge moves that HEAD", NEEDS_SANDBOX, async () => {
  const { detached } = repos;
  detached.git("switch", "-q", "--detach");
  detached.commit({ "a.txt": "detached\n" });
  const thread = await start("detached", "echo pi >> a.txt; git commit -qam Pi");
  assert.equal(detached.read("a.txt"), "detached\n");
  assert.match(await thread.pressDiffButton(await thread.diff(), "Merge"), /^✓ Merged/);
  assert.deepEqual([detached.read("a.txt"), detached.git("show", "main:a.txt")], ["detached\npi\n", "a"]);
});

test("a folder that its repository does not track gets no worktree, and no warning", NEEDS_SANDBOX, async () => {
  const thread = await start("untracked", "touch made");
  assert.ok(existsSync(join(repos.outer.folder, "untracked/made")));
  assert.equal(thread.count(/⚠/), 0);
});

test("a worktree stays whole when the user's repository prunes what it began with", NEEDS_SANDBOX, async () => {
  const { pruned } = repos;
  pruned.git("switch", "-qc", "temporary");
  pruned.commit({ "only.txt": "only here\n" });
  const thread = await start("pruned", "echo more >> only.txt; git stash -q");
  for (const command of [
    "switch -q main",
    "branch -D temporary",
    "reflog expire --expire=now --all",
    "gc -q --prune=now",
  ])
    pruned.git(...command.split(" "));
  assert.equal(
    await run(thread, "git fsck --no-dangling --no-progress && git stash pop -q && cat only.txt"),
    "only here\nmore",
  );
  assert.match(
    await run(thread, 'touch "$(cat .git/objects/info/alternates)/x"'),
    /Read-only file system|not permitted/,
  );
});

test("after a command has deleted .git, the next session has the files and the commits", NEEDS_SANDBOX, async () => {
  const thread = await start("app", "echo kept > kept.txt; git add -A; git commit -qm Kept");
  await run(thread, "echo new > new.txt; rm -rf .git");
  await thread.command("clear");
  assert.equal(await run(thread, "git log -1 --format=%s; git status --short"), "Kept\n?? new.txt");
});

for (const kind of KINDS) {
  test(`a ${kind} repository gets a worktree that commits and merges`, NEEDS_SANDBOX, async () => {
    const repo = repos[kind];
    const thread = await start(kind, "echo pi >> a.txt; git commit -qam Pi");
    assert.equal(await run(thread, "git status --short; ls"), kind === "sparse" ? "a.txt" : "a.txt\ndocs");
    if (kind === "partial") assert.equal(await run(thread, "git show HEAD~2:a.txt"), "a");
    if (kind === "shallow")
      assert.equal(
        await run(thread, "git rev-list --count HEAD; git fetch -q --unshallow; git rev-list --count HEAD"),
        "2\n3",
      );
    repo.commit({ "c.txt": "c\n" });
    assert.match(await thread.pressDiffButton(await thread.diff(), "Merge"), /^✓ Merged/);
    assert.match(readFileSync(join(repo.folder, "a.txt"), "utf8"), /\npi\n$/);
    assert.deepEqual(
      [repo.git("status", "--short"), repo.git("fsck", "--no-dangling"), thread.count(/⚠ (?!This worktree)/)],
      ["", "", 0],
    );
  });
}
