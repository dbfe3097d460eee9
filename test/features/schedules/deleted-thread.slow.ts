// A schedule whose thread has been deleted, and its storage erased.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ChannelDriver } from "../../support/channel-driver.ts";
import { useSystem } from "../../support/system.ts";
import { addSchedule, respondTo } from "../../support/triggers.ts";

const system = await useSystem();
const { world, gateway } = system.discord;
await gateway.connected();
const dm = new ChannelDriver(system, world.dmWith(world.owner.id));

test("a deleted thread's schedule does not run, even when it is asked to", async () => {
  const thread = await system.newChannel().greet();
  const { schedule } = await addSchedule(thread, "every 2h", "into the void");
  await thread.erase();
  await dm.shows(/is paused\. It cannot run: .*\n> into the void/);
  assert.match(await respondTo(system.general, "schedule run", { schedule }), /cannot run: its thread was deleted/);
  assert.ok(await thread.isErased());
});
