// Commit, Push and Merge, with real git.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { buttonsOf } from "../../support/channel-driver.ts";
import { repoAt } from "../../support/repo.ts";
import { repos, runInProject, system } from "../../support/systems/projects.ts";

test("in a shared folder, Commit takes the thread's files and leaves the user's, staged or not", async () => {
  const repo = repos.shared;
  repo.write("a.txt", "mine\n");
  repo.write("staged.txt", "mine too\n");
  repo.git("add", "staged.txt");
  const thread = await runInProject("shared", "echo more >> b.txt; echo new > './-n *.txt'");
  const summary = await thread.diff();
  assert.match(
    summary.content,
    /^\*\*4 files changed\*\* \+4 −1\n-# on `main`\n`-n \*\.txt` new \+1\n`b\.txt` \+1\n`a\.txt` \+1 −1 †/,
  );
  assert.match(Buffer.from(summary.files[0].bytes).toString(), /^\+new$/m);
  assert.deepEqual(buttonsOf(summary), ["Commit"]);

  assert.match(
    await thread.pressDiffButton(summary, "Commit", "--amend $(id)"),
    /^✓ Committed 2 files .*Left alone: 2 files/,
  );
  assert.equal(repo.git("log", "--format=%s"), "--amend $(id)\nFirst");
  assert.equal(repo.git("status", "--short"), " M a.txt\nA  staged.txt");
});

test("a thread's branch is committed, pushed and merged, around the user's uncommitted work", async () => {
  const repo = repos.split;
  const remote = join(system.root, "remote.git");
  repo.git("init", "-q", "--bare", remote);
  repo.git("remote", "add", "origin", remote);
  const thread = await runInProject("split", "echo pi > c.txt");
  const summary = await thread.diff();
  assert.match(await thread.pressDiffButton(summary, "Merge"), /^⚠.*Press Commit first/);
  assert.match(await thread.pressDiffButton(summary, "Commit", "Add c"), /^✓ Committed 1 file/);
  assert.equal(await thread.pressDiffButton(summary, "Push"), `✓ Pushed \`tiller/${thread.id}\` to \`origin\``);
  assert.equal(repoAt(remote).git("show", `tiller/${thread.id}:c.txt`), "pi");

  repo.write("c.txt", "in the way\n");
  assert.match(await thread.pressDiffButton(summary, "Merge"), /^⚠.*work may be in the way/);
  assert.equal(repo.read("c.txt"), "in the way\n");
  repo.git("add", "c.txt");
  repo.git("mv", "c.txt", "mine.txt");
  assert.equal(
    await thread.pressDiffButton(summary, "Merge"),
    "✓ Merged into `main` on the machine only. `origin` gets it when you push `main` there",
  );
  assert.deepEqual(["c.txt", "mine.txt"].map(repo.read), ["pi\n", "in the way\n"]);
  repo.git("commit", "-qm", "Mine");
});

test("a conflict is handed to pi in its worktree, and the user's folder never sees it", async () => {
  const repo = repos.split;
  const thread = await runInProject("split", "echo theirs > a.txt; git commit -qam Theirs");
  repo.commit({ "a.txt": "ours\n" });
  const turns = [
    { tools: [{ name: "bash", args: { command: "echo both > a.txt; git commit -qam Both" } }] },
    { text: "Resolved." },
  ];
  system.script = () => turns.shift();
  const summary = await thread.diff();
  assert.match(await thread.pressDiffButton(summary, "Merge"), /^✓ Not merged yet/);
  await thread.waitForIdle(/^Resolved/);
  assert.match(thread.read.at(-1), /conflict[^]*a\.txt/i);
  assert.equal(repo.read("a.txt"), "ours\n");
  assert.match(await thread.pressDiffButton(await thread.diff(), "Merge"), /^✓ Merged into `main`/);
  assert.equal(repo.read("a.txt"), "both\n");
});

test("Commit waits for a run, and shows what that run wrote instead of committing it", async () => {
  const thread = await runInProject("split", "echo early > early.txt");
  const summary = await thread.diff();
  const build = system.longCommand("late");
  await thread.say(`${build.prompt}; echo late > late.txt`);
  await build.started();
  const { original: receipt } = await thread.fillIn(await thread.press(summary, "Commit"), "Both");
  await thread.becomes(receipt, /⏳.*run/);
  await build.finish();
  assert.match(await thread.settled(receipt), /^✓ Nothing was done/);
  const newer = await thread.shows(/^\*\*2 files changed/);
  assert.match(await thread.pressDiffButton(newer, "Commit", "Both"), /^✓ Committed 2 files/);
});
