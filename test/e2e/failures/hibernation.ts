import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "../../support/basics.ts";
import { system } from "./system.ts";

const loseMemory = (thread) =>
  system.edge.miniflare.unsafeEvictDurableObject("pi-tiller", "Thread", { name: thread.id, webSockets: "hibernate" });

/** The thread has shown everything, but Discord's last answer may still be on its way to the object. */
const atRest = (thread) =>
  eventually(async () => {
    const probe = await system.probe(thread);
    return probe.alarm === null && probe;
  });

test("a resting thread has no alarm, keeps no message, and wakes with its socket after losing its memory", async () => {
  const thread = system.newThread();
  await thread.say("before");
  await thread.rests(/^Read: before$/);
  const { life, rows } = await atRest(thread);
  assert.deepEqual([...new Set(rows.map(({ tbl }) => tbl))], ["cells", "seen"]);

  const { connections } = system.proxy;
  await loseMemory(thread);
  await thread.say("after");
  await thread.rests(/^Read: after$/);
  assert.notEqual((await atRest(thread)).life, life);
  assert.equal(system.proxy.connections, connections);
  assert.deepEqual(thread.read, ["before", "after"]);
});

test("a Thread that loses its memory during a run goes on with it", async () => {
  const thread = system.newThread();
  const command = system.longCommand("amnesia");
  await thread.say(command.prompt);
  const progress = await thread.shows(/^\*\*Working.*\n▸ bash/);
  await command.started();
  const steer = await thread.say("steer");
  const { life, alarm } = await system.probe(thread);
  assert.notEqual(alarm, null);
  await loseMemory(thread);
  assert.notEqual((await system.probe(thread)).life, life);
  await thread.press(progress, "Stop");
  await thread.becomes(steer, /Returned unread/);
});
