import { programsEnded } from "./interruptions.ts";
import assert from "node:assert/strict";
import { test } from "node:test";
import { queryObjects } from "node:v8";
import { makeWorld } from "./world.ts";

const { ModelThread } = await import("./thread.ts");
const { openHome } = await import("../../src/host/home.ts");
const { NEEDS_SANDBOX } = await import("../support/sandbox.ts");

test("a turn's many calls of git in the sandbox leave no abort signals in memory", NEEDS_SANDBOX, async () => {
  const thread = new ModelThread(makeWorld({ layout: "top", hook: "none", isSandboxed: true }, openHome), "1", true);
  await thread.open();
  const countAfterTurn = async () => {
    await thread.beginRun("A task");
    await thread.runTool("echo more >> a.txt");
    await thread.endRun();
    return queryObjects(AbortSignal, { format: "count" });
  };
  const [first, second] = [await countAfterTurn(), await countAfterTurn()];
  await thread.close();
  await programsEnded();
  assert.ok(second - first < 5, `${first} signals became ${second}`);
});
