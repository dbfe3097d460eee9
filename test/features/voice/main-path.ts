import assert from "node:assert/strict";
import { test } from "node:test";
import { firstLineScript } from "../../support/basics.ts";
import { speak } from "../../support/recogniser.ts";
import { sharedThread, system } from "../system.ts";

test("a voice message reaches pi once, as its transcript, with a receipt", async () => {
  const { thread, newlyRead } = await sharedThread();
  system.script = firstLineScript;
  await thread.waitForReaction(speak(thread, "use tabs"), "✅");
  await thread.shows(/^🎤 \*\*you\*\*\n> use tabs\n-# ✓ Read by pi/);
  await thread.waitForIdle(/^Read: .*use tabs/);
  assert.deepEqual(newlyRead(), ["use tabs"]);
});
