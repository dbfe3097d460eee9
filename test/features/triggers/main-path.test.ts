// The main path of each source of unattended work. The other stories are in the folder of the same name.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  addHook,
  addSchedule,
  firstLine,
  firstLineScript,
  listShows,
  send,
  speak,
  system,
} from "../../support/systems/triggers.ts";

test("a schedule, a hook, tiller send and a voice message each reach pi once, with a receipt", async () => {
  system.script = firstLineScript;
  const thread = system.newThread();
  await addSchedule(thread, "in 1s", "check the deploy");
  await thread.shows(/^⏰ \*\*Schedule 1\*\* \(you\)\n> check the deploy\n-# ✓ Read by pi/);
  await thread.shows(/^<@\d+> ⏰ \*\*Schedule 1\*\* has run/);
  await listShows(thread, "schedule", /ended.*\n-# Last run .*✓ reported/);

  const hook = await addHook(thread, "look at this push");
  assert.equal(await hook.post({ ref: "main" }), "202 stored");
  assert.equal(await hook.post({ ref: "main" }), "202 repeat");
  await thread.shows(/^🪝 \*\*Hook 2\*\* \(you\).*\n> look at this push\n-# ✓ Read by pi/);
  await thread.shows(/Hook 2\*\* has run/);

  assert.deepEqual(await send(["--thread", thread.id, "--wait", "fix this"], "1 failing\n"), {
    code: 0,
    output: "Read: fix this\n",
  });
  await thread.shows(/^💻 \*\*laptop\*\*.*\n> fix this\n-# ✓ Read by pi/);

  await thread.waitForReaction(speak(thread, "use tabs"), "✅");
  await thread.shows(/^🎤 \*\*you\*\*\n> use tabs\n-# ✓ Read by pi/);
  await thread.waitForIdle(/^Read: use tabs/);
  assert.deepEqual(thread.read.map(firstLine), ["check the deploy", "look at this push", "fix this", "use tabs"]);
});
