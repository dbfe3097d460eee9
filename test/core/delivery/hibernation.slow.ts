import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "../../support/basics.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem();

const hibernate = (thread) =>
  system.edge.miniflare.unsafeEvictDurableObject("pi-tiller", "Thread", { name: thread.id, webSockets: "hibernate" });

/** Waits until no alarm is set, because a thread looks idle before Discord's last response reaches its object. */
const probeWhenIdle = (thread) =>
  eventually(async () => {
    const probe = await system.probe(thread);
    return probe.alarm === null && probe;
  });

test("an idle thread has no alarm, stores no message, and keeps its socket across hibernation", async () => {
  const thread = system.newThread();
  await thread.say("before");
  await thread.waitForIdle(/^Read: before$/);
  const { instanceId, rows } = await probeWhenIdle(thread);
  assert.deepEqual([...new Set(rows.map(({ tbl }) => tbl))], ["cells", "responses"]);

  const { connections } = system.proxy;
  await hibernate(thread);
  await thread.say("after");
  await thread.waitForIdle(/^Read: after$/);
  assert.notEqual((await probeWhenIdle(thread)).instanceId, instanceId);
  assert.equal(system.proxy.connections, connections);
  assert.deepEqual(thread.read, ["before", "after"]);
});

test("a Thread that hibernates during a run continues the run", async () => {
  const thread = system.newThread();
  const command = system.longCommand("amnesia");
  await thread.say(command.prompt);
  const progress = await thread.shows(/^\*\*Working.*\n▸ bash/);
  await command.started();
  const steer = await thread.say("steer");
  const { instanceId, alarm } = await system.probe(thread);
  assert.notEqual(alarm, null);
  await hibernate(thread);
  assert.notEqual((await system.probe(thread)).instanceId, instanceId);
  await thread.press(progress, "Stop");
  await thread.becomes(steer, /Returned unread/);
});
