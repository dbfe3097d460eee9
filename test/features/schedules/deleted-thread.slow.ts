// A schedule whose thread has been deleted, and its storage erased.
import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "../../support/basics.ts";
import { ChannelDriver } from "../../support/channel-driver.ts";
import { useSystem } from "../../support/system.ts";
import { addSchedule, respondTo } from "../../support/triggers.ts";

const system = await useSystem();
const { world, gateway } = system.discord;
await gateway.connected();
const dm = new ChannelDriver(system, world.dmWith(world.owner.id));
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

test("a deleted thread's schedule does not run, even when it is asked to", async () => {
  const thread = await startThread(system.newChannel());
  const { schedule } = await addSchedule(thread, "every 2h", "into the void");
  await erase(thread);
  await dm.shows(/is paused\. It cannot run: .*\n> into the void/);
  assert.match(await respondTo(system.general, "schedule run", { schedule }), /cannot run: its thread was deleted/);
  assert.ok(await isErased(thread));
});
