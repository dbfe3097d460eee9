import assert from "node:assert/strict";
import { test } from "node:test";
import { firstLineScript } from "../../support/basics.ts";
import { runTiller } from "../../support/program.ts";
import { sharedThread, system } from "../system.ts";

test("tiller send reaches pi once, with a receipt, and --wait prints the answer", async () => {
  const { thread, newlyRead } = await sharedThread();
  system.script = firstLineScript;
  const args = ["send", "--thread", thread.id, "--wait", "fix this"];
  assert.deepEqual(await runTiller(args, { ...system.env, TILLER_HOME: system.home }, { input: "1 failing\n" }), {
    code: 0,
    output: "Read: fix this\n",
  });
  await thread.waitForIdle(/^💻 \*\*laptop\*\*.*\n> fix this\n-# ✓ Read by pi/);
  assert.deepEqual(newlyRead(), ["fix this"]);
});
