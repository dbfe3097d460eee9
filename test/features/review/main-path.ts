import assert from "node:assert/strict";
import { test } from "node:test";
import { thenShows } from "../../support/projects.ts";
import { sharedThread, worktreeOf } from "../system.ts";

test("a run that changed a file offers Review, which shows its lines, and /diff lists the file", async () => {
  const { thread } = await sharedThread();
  worktreeOf(thread).write("reviewed.txt", "old\n");
  const changes = await thenShows(
    thread,
    () => thread.ask("$ echo new > reviewed.txt"),
    /\n-# Changed 1 file: \+1 −1$/,
  );
  await thenShows(thread, () => thread.press(changes, "Review"), /```diff\n@@ line 1 @@\n-old\n\+new\n```/);
  assert.match((await thread.diff()).content, /`reviewed\.txt` new \+1/);
});
