// What may still refer to a thread after its storage has been erased.
import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "../../support/basics.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem();
const { world, gateway } = system.discord;
await gateway.connected();
const isErased = async (thread) => (await system.probe(thread)).rows.length === 0;

async function startThread(channel) {
  const thread = await channel.mention("hello");
  await thread.waitForIdle(/^Read: hello$/);
  return thread;
}

async function erase(thread) {
  world.deleteThread(thread.channel);
  await eventually(() => isErased(thread));
}

test("editing the mention of a deleted thread does not open it again", async () => {
  const channel = system.newChannel();
  const thread = await startThread(channel);
  await erase(thread);
  world.rewrite(thread.starter, `<@${world.bot.id}> hello (done)`);
  // A channel's messages are delivered in order, so the edit has been handled by the time that this is answered.
  await startThread(channel);
  assert.ok(await isErased(thread));
});

test("a machine that joins again does not get a deleted thread back", async () => {
  const thread = await startThread(system.newChannel());
  await erase(thread);
  await system.restartEdge();
  await gateway.connected();
  const { rows } = await (await fetch(`${system.edge.url}/probe-hub`)).json();
  assert.deepEqual(
    rows.filter(({ key }) => key === thread.id).map(({ tbl }) => tbl),
    ["deleted"],
  );
});
