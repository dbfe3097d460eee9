import assert from "node:assert/strict";
import { test } from "node:test";
import { firstLineScript } from "../../support/basics.ts";
import { addHook } from "../../support/triggers.ts";
import { sharedThread, system } from "../system.ts";

test("a hook's delivery reaches pi once, with a receipt", async () => {
  const { thread, newlyRead } = await sharedThread();
  system.script = firstLineScript;
  const hook = await addHook(thread, "look at this push");
  assert.equal(await hook.post({ ref: "main" }), "202 stored");
  assert.equal(await hook.post({ ref: "main" }), "202 repeat");
  await thread.shows(
    new RegExp(`^🪝 \\*\\*Hook ${hook.number}\\*\\* \\(you\\).*\n> look at this push\n-# ✓ Read by pi`),
  );
  await thread.waitForIdle(new RegExp(`Hook ${hook.number}\\*\\* has run`));
  assert.deepEqual(newlyRead(), ["look at this push"]);
});
