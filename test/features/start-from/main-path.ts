import assert from "node:assert/strict";
import { test } from "node:test";
import { repos, start, worktreeOf } from "../system.ts";

test("/pi from: goes on with a branch, and says so", async () => {
  const { git } = repos.library;
  const commit = git("commit-tree", "-p", "HEAD", "-m", "Begin the work", "HEAD^{tree}");
  git("branch", "begun", commit);

  const thread = await start("library", "git log -1 --format=%s", { from: "begun" });
  await thread.shows(/^\*\*Started from\*\* the branch `begun`/);
  await thread.shows(/^Output: Begin the work/);
  assert.equal(worktreeOf(thread).git("branch", "--show-current"), `tiller/${thread.id}`);
});
