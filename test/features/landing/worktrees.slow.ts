// Merge and Push from a worktree, in repositories that people really have.
import assert from "node:assert/strict";
import { chmodSync, existsSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { makeRepo, repoAt } from "../../support/repo.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";
import { run, useDefaultProjects } from "../../support/projects.ts";

const files = { "a.txt": "a\n" };
const NAMES = [
  "pushed",
  "dropped",
  "amended",
  "included",
  "linked",
  "encrypted",
  "parent",
  "stacked",
  "late",
  "reftable",
];
let hasReftable = true;
const { system, repos, start, leaveIdle, hasWorktree } = await useDefaultProjects(
  Object.fromEntries(NAMES.map((name) => [name, { files }])),
  {
    prepare({ pushed, included, linked, encrypted, parent, reftable }, { root }) {
      for (const [name, repo] of Object.entries({ pushed, parent })) {
        repo.git("init", "-q", "--bare", join(root, `${name}.git`));
        repo.git("remote", "add", "origin", join(root, `${name}.git`));
      }
      included.commit({ ".gitconfig": "" });
      included.git("config", "include.path", "../.gitconfig");

      linked.write("hooks/post-merge", "#!/bin/sh\n[ ! -e swap ] || ln -sfn ../elsewhere .git/hooks\n");
      chmodSync(join(linked.folder, "hooks/post-merge"), 0o755);
      linked.git("add", "hooks");
      linked.git("commit", "-qm", "Hooks");
      rmSync(join(linked.folder, ".git/hooks"), { recursive: true });
      symlinkSync("../hooks", join(linked.folder, ".git/hooks"));

      // Like git-crypt, this filter needs a key that is kept in the git folder.
      encrypted.write(".git/key", "");
      for (const side of ["clean", "smudge"])
        encrypted.git("config", `filter.crypt.${side}`, "test -e .git/key && tr a-z n-za-m");
      encrypted.git("config", "filter.crypt.required", "true");
      encrypted.commit({ ".gitattributes": "*.secret filter=crypt\n", "a.secret": "plain\n" });

      for (const name of ["lib", "unused"]) {
        makeRepo(join(root, name), files);
        parent.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", join(root, name), name);
      }
      parent.git("commit", "-qm", "Submodules");
      parent.git("submodule", "deinit", "-q", "unused");

      try {
        reftable.git("refs", "migrate", "--ref-format=reftable");
      } catch {
        hasReftable = false;
      }
    },
  },
);
const press = async (thread, label) => thread.pressDiffButton(await thread.diff(), label);
const tipOf = (repo, thread) => repo.git("log", "-1", "--format=%s", `tiller/${thread.id}`);

test("a pushed branch is kept until it is merged, and comes back if the user deletes it", NEEDS_SANDBOX, async () => {
  const { pushed } = repos;
  const thread = await start("pushed", "echo pi > a.txt; git commit -qam Work");
  assert.match(await press(thread, "Push"), /^✓ Pushed/);
  await leaveIdle([thread]);
  await thread.shows(/worktree was kept[^]*commits that are not merged/);
  assert.ok(hasWorktree(thread));
  pushed.git("branch", "-qD", `tiller/${thread.id}`);
  assert.equal(await run(thread, "cat a.txt"), "pi");
  assert.equal(tipOf(pushed, thread), "Work");
});

test("work on a branch of pi's stays published after a push, and after pi switches back", NEEDS_SANDBOX, async () => {
  const thread = await start("pushed", "git switch -qc fix; git commit -q --allow-empty -m Fix");
  assert.match(await press(thread, "Push"), /^✓ Pushed `fix`/);
  for (const command of ["true", "git switch -q -"]) {
    await run(thread, command);
    assert.equal(tipOf(repos.pushed, thread), "Fix");
  }
});

test("an edit that was brought and then dropped can be brought again, and Merge keeps it", NEEDS_SANDBOX, async () => {
  const { dropped } = repos;
  dropped.write("a.txt", "a\nmine\n");
  const thread = await start("dropped", "true");
  const offer = await thread.shows(/uncommitted changes\*\*/);
  for (const command of ["git restore a.txt", "git restore a.txt; echo pi >> a.txt; git commit -qam Pi"]) {
    const { original } = await thread.press(offer, "Bring my changes");
    assert.match(await thread.settled(original), /^✓ Brought your changes to 1 file/);
    await run(thread, command);
  }
  const [, id] = /`git show (\w+)`/.exec(await press(thread, "Merge"));
  assert.deepEqual([dropped.read("a.txt"), dropped.git("show", `${id}:a.txt`)], ["a\npi\n", "a\nmine"]);
});

test("after the user has amended the base, its old commit never comes back", NEEDS_SANDBOX, async () => {
  const { amended } = repos;
  amended.commit({ "mistake.txt": "x\n" });
  const [idle, working] = [
    await start("amended", "true"),
    await start("amended", "echo pi > a.txt; git commit -qam Pi"),
  ];
  amended.git("rm", "-q", "mistake.txt");
  amended.git("commit", "-q", "--amend", "--allow-empty", "-m", "Amended");
  assert.equal(await run(idle, "ls"), "a.txt");
  const [, rebase] = /was rewritten.*(git rebase \\?-\\?-onto \w+ \w+)/.exec(await press(working, "Merge"));
  await run(working, rebase.replaceAll("\\", ""));
  assert.match(await press(working, "Merge"), /^✓ Merged/);
  assert.equal(amended.git("log", "--format=%s"), "Pi\nAmended\nFirst");

  // The user takes the merge back, so the thread's branch has the only copy of its work.
  await run(working, "true");
  amended.git("reset", "-q", "--hard", "HEAD~");
  assert.equal(await run(working, "cat a.txt"), "pi");
  assert.match(await press(working, "Merge"), /^✓ Merged/);
});

test("a Merge that changes a file of git's configuration needs the owner", NEEDS_SANDBOX, async () => {
  const thread = await start("included", "echo '# x' > .gitconfig; echo pi > a.txt; git commit -qam Both");
  const { original } = await thread.press(await thread.diff(), "Merge");
  await thread.press(await thread.shows(/1 protected file[^]*\.gitconfig/), "Merge");
  assert.match(await thread.settled(original), /^✓ Merged/);
  assert.deepEqual([repos.included.read(".gitconfig"), repos.included.git("status", "--short")], ["# x\n", ""]);
});

test("Merge works where .git/hooks is a link, and a hook cannot point that elsewhere", NEEDS_SANDBOX, async () => {
  const { linked } = repos;
  const thread = await start("linked", "echo pi > a.txt; git commit -qam Pi");
  assert.match(await press(thread, "Merge"), /^✓ Merged/);
  assert.equal(linked.read("a.txt"), "pi\n");
  await run(thread, "touch swap; git add swap; git commit -qm Swap");
  await press(thread, "Merge");
  assert.equal(readlinkSync(join(linked.folder, ".git/hooks")), "../hooks");
});

test("Merge works in a repository with a reference table", NEEDS_SANDBOX, async (t) => {
  if (!hasReftable) return t.skip("This needs git 2.48.");
  const thread = await start("reftable", "echo pi > a.txt; git commit -qam Pi");
  assert.match(await press(thread, "Merge"), /^✓ Merged/);
  assert.deepEqual([repos.reftable.read("a.txt"), repos.reftable.git("status", "--short")], ["pi\n", ""]);
});

test(
  "files whose filter lacks its key stay encrypted, and none is committed as plain text",
  NEEDS_SANDBOX,
  async () => {
    const thread = await start("encrypted", "touch a.secret; echo pi > a.txt; git commit -qam Pi");
    await thread.shows(/filter crypt does not work in a worktree/);
    assert.equal(await run(thread, "cat a.secret; git status --short"), "cynva");
    assert.match(await run(thread, "echo new > b.secret; git add -A || rm b.secret"), /filter 'crypt' failed/);
    assert.match(await press(thread, "Merge"), /^✓ Merged/);
    assert.equal(repos.encrypted.read("a.secret"), "plain\n");
  },
);

test("a commit in a submodule reaches the user's copy, and is pushed before its parent", NEEDS_SANDBOX, async () => {
  const { parent } = repos;
  const thread = await start(
    "parent",
    "cd lib; echo pi > a.txt; git commit -qam Inside; cd ..; git commit -qam Pointer",
  );
  assert.equal(await run(thread, "ls unused"), "(no output)");
  assert.match(await press(thread, "Push"), /nothing was pushed, because the submodule lib/);
  assert.match(await press(thread, "Merge"), /^✓ Merged/);
  parent.git("submodule", "update", "-q", "lib");
  assert.equal(parent.read("lib/a.txt"), "pi\n");
  repoAt(join(parent.folder, "lib")).git("push", "-q", "origin", `tiller/${thread.id}`);
  assert.match(await press(thread, "Push"), /^✓ Pushed/);
});

test("another thread's branch can be a base", NEEDS_SANDBOX, async () => {
  repos.stacked.git("switch", "-qc", "tiller/123");
  const thread = await start("stacked", "echo pi > a.txt; git commit -qam Pi");
  assert.match(await press(thread, "Merge"), /^✓ Merged into `tiller\/123`/);
});

test("an identity and a remote that the user adds later reach an open session", NEEDS_SANDBOX, async () => {
  const { late } = repos;
  const thread = await start("late", "true");
  late.git("config", "user.email", "later@example.invalid");
  late.git("remote", "add", "other", join(system.root, "lib"));
  assert.equal(await run(thread, "git config user.email; git fetch -q other"), "later@example.invalid");
  assert.ok(!existsSync(join(late.folder, ".git/refs/remotes/other")));
});
