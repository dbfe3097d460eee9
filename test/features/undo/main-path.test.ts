import assert from "node:assert/strict";
import { test } from "node:test";
import { pressAndRestore, thenShows, undo, useProjects } from "../../support/projects.ts";

const { system, start, worktreeOf } = await useProjects({
  app: { files: { "a.txt": "old\n", ".gitignore": "built\n" }, worktree: true, setup: "echo new > built" },
});

test("a worktree is set up, and a turn in it is reviewed, undone and redone", async () => {
  const thread = await start("app", "cp built a.txt");
  const changes = await thread.shows(/^Changed 1 file: \+1 −1$/);
  await thenShows(thread, () => thread.press(changes, "Review"), /```diff\n@@ line 1 @@\n-old\n\+new\n```/);
  const undone = await undo(thread);
  await thenShows(thread, () => thread.command("sh", { command: "cat a.txt" }), /^```\nold\n```$/);
  await pressAndRestore(thread, undone, "Redo");
  assert.equal(worktreeOf(thread).read("a.txt"), "new\n");
  assert.match((await system.general.command("threads")).original.content, new RegExp(`<#${thread.id}>`));
});
