import assert from "node:assert/strict";
import { test } from "node:test";
import { thenShows } from "../../support/projects.ts";
import { sharedThread, system } from "../system.ts";

test("/sh runs a command and /file shows its file with no model call, and /btw stays out of the history", async () => {
  const { thread, newlyRead } = await sharedThread();
  system.requests = [];
  await thenShows(thread, () => thread.outcome("sh", { command: "echo aside | tee sh.txt" }), /^```\naside\n```$/);
  await thenShows(thread, () => thread.outcome("file", { path: "sh.txt" }), /^`sh\.txt`[^]*\naside\n```/);
  assert.deepEqual(system.requests, []);

  system.script = () => ({ text: "It says aside." });
  assert.match(await thread.outcome("btw", { question: "What is in it?" }), /^✓ Answered aside/);
  await thread.shows(/^It says aside\.$/);
  assert.deepEqual(newlyRead(), []);
});
