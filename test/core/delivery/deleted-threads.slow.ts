// What may still refer to a thread after its storage has been erased.
import assert from "node:assert/strict";
import { test } from "node:test";
import { useSystem } from "../../support/system.ts";

const system = await useSystem();
const { world, gateway } = system.discord;
await gateway.connected();

test("editing the mention of a deleted thread does not open it again", async () => {
  const channel = system.newChannel();
  const thread = await channel.greet();
  await thread.erase();
  world.rewrite(thread.starter, `<@${world.bot.id}> hello (done)`);
  // A channel's messages are delivered in order, so the edit has been handled by the time that this is answered.
  await channel.greet();
  assert.ok(await thread.isErased());
});

test("a machine that joins again does not get a deleted thread back", async () => {
  const thread = await system.newChannel().greet();
  await thread.erase();
  await system.restartEdge();
  await gateway.connected();
  const { rows } = await (await fetch(`${system.edge.url}/probe-hub`)).json();
  assert.deepEqual(
    rows.filter(({ key }) => key === thread.id).map(({ tbl }) => tbl),
    ["deleted"],
  );
});
