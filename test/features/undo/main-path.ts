import assert from "node:assert/strict";
import { test } from "node:test";
import { pressAndRestore, undo } from "../../support/projects.ts";
import { sharedThread, system, worktreeOf } from "../system.ts";

test("/undo takes back a turn's files and its message, and Redo brings the files back", async () => {
  const { thread } = await sharedThread();
  const worktree = worktreeOf(thread);
  worktree.write("undone.txt", "old\n");
  await thread.ask("$ echo new > undone.txt");
  const undone = await undo(thread);
  assert.equal(worktree.read("undone.txt"), "old\n");
  await thread.ask("what now?");
  assert.ok(!system.modelSaw().includes("$ echo new > undone.txt"));
  await pressAndRestore(thread, undone, "Redo");
  assert.equal(worktree.read("undone.txt"), "new\n");
});
