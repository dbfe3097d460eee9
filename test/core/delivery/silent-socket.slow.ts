// This test waits out the protocol's 40 s limit on a silent socket.
import assert from "node:assert/strict";
import { test } from "node:test";
import { useSystem } from "../../support/system.ts";

const system = await useSystem();

test("a socket that dies silently is detected by both ends, and the message waits and is read", async () => {
  const thread = system.newThread();
  await thread.say("before");
  await thread.waitForIdle(/^Read: before$/);
  system.proxy.isOff = true;
  system.proxy.freeze();
  const receipt = await thread.say("into the void");
  await thread.becomes(receipt, /Waiting for \*\*.+\*\* to connect/);
  assert.deepEqual(await (await fetch(`${system.edge.url}/health`)).json(), { ok: true, machines: 0 });
  system.proxy.isOff = false;
  await thread.waitForIdle(/^Read: into the void$/);
  assert.deepEqual(thread.read, ["before", "into the void"]);
});
