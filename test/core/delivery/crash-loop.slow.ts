import assert from "node:assert/strict";
import { test } from "node:test";
import { echoScript } from "../../support/basics.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem();

test("a run that keeps killing the worker stops being resumed, and says so", async () => {
  system.script = () => ({ tools: [{ name: "bash", args: { command: "kill -9 $PPID" } }] });
  const thread = system.newThread();
  await thread.say("poison");
  await thread.waitForIdle(/stopped 3 times in a row, so that work is not tried again\.$/);
  assert.equal(thread.read.length, 3);
  system.script = echoScript;
  await thread.say("next");
  await thread.waitForIdle(/^Read: next$/);
});
