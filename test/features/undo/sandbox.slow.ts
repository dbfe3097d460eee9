// Undo, Redo and Revert file in a sandboxed project.
import assert from "node:assert/strict";
import { test } from "node:test";
import { numberedLines, pressAndRestore, review, undo, useProjects } from "../../support/projects.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";

const sandbox = { hosts: [], write: [] };
const files = { "a.txt": numberedLines(20) };
const { repos, start, worktreeOf } = await useProjects({
  shared: { files, sandbox },
  split: { files, sandbox, worktree: true },
});

for (const project of ["shared", "split"])
  test(`undo merges, and Redo and Revert file work, in the project ${project}`, NEEDS_SANDBOX, async () => {
    const thread = await start(project, "sed -i 's/line 2$/pi/' a.txt; echo new > new.txt");
    const repo = project === "split" ? worktreeOf(thread) : repos.shared;
    await thread.shows(/\n-# Changed 2 files/);
    repo.write("a.txt", repo.read("a.txt").replace("line 20", "mine"));
    const undone = await undo(thread);
    assert.match(undone.content, /^\*\*Undid 1 message and 2 files/);
    assert.equal(repo.read("a.txt"), numberedLines(20).replace("line 20", "mine"));
    await pressAndRestore(thread, undone, "Redo");
    assert.equal(repo.read("new.txt"), "new\n");
    const { page } = await review(thread);
    assert.match((await pressAndRestore(thread, page, "Revert file")).content, /Reverted 1 file/);
  });
