import assert from "node:assert/strict";
import { test } from "node:test";
import { sharedThread } from "../system.ts";

test("/run suggests a prompt template, and sends it with its arguments", async () => {
  const { thread, newlyRead } = await sharedThread();
  const [{ value }] = await thread.suggestions("run", "command", "check");
  assert.equal(await thread.settled(await thread.run(value, "app.ts")), "✓ Read by pi");
  await thread.waitForIdle(/^Read: Check app\.ts with care\./);
  assert.deepEqual(newlyRead(), ["Check app.ts with care."]);
});
