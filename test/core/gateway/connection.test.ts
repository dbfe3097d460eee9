// The Gateway's rules that need hours to pass, or a Discord that misbehaves, on the simulation's clock.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Engine } from "../../../src/edge/runtime/engine.ts";
import { IDENTIFY_BUDGET } from "../../../src/edge/discord/gateway/connection.ts";
import { DeliveryQueue } from "../../../src/edge/discord/gateway/delivery-queue.ts";
import { runNextEvent } from "../../simulation/actions.ts";
import { runUntilIdle } from "../../simulation/schedule.ts";
import { World } from "../../simulation/world.ts";

const DAY_MS = 24 * 60 * 60_000;

/** `answer` gives the close code for an identify, or nothing to let it in. */
function gatewayThat(answer) {
  const world = new World({ hasGateway: true });
  const discord = world.discordGateway;
  const identifies = [];
  const dial = discord.dial.bind(discord);
  discord.dial = (events) => {
    const socket = dial(events);
    const send = (frame) => {
      if (frame.op === 2) identifies.push({ at: world.now, intents: frame.d.intents });
      const code = frame.op === 2 && answer(frame.d);
      if (!code) return socket.send(frame);
      discord.socket = null;
      world.pendingCalls.push({ complete: () => events.onClose(code) });
    };
    return { ...socket, send };
  };
  return { world, identifies, warning: () => world.gateway.call((gateway) => gateway.warning()).value };
}

test("a Gateway that is thrown out at every identify, and restarted each time, keeps to its budget", () => {
  const { world, identifies, warning } = gatewayThat(() => 4009);
  const end = world.now + DAY_MS - 60_000;
  for (let restarts = 0; world.now < end;) {
    if (identifies.length > restarts) {
      restarts++;
      world.gateway.crash();
    }
    if (!runNextEvent(world, 9)) world.advanceTime(Math.min(world.gateway.alarm, end) - world.now);
  }
  assert.equal(identifies.length, IDENTIFY_BUDGET);
  assert.ok(identifies.slice(1).every(({ at }, index) => at - identifies[index].at >= 5_000));
  assert.match(warning(), /too often today/);
});

for (const [code, fix] of [
  [4004, /Set a new DISCORD_BOT_TOKEN/],
  [4010, /shards/],
  [4011, /too many servers/],
  [4012, /Update pi-tiller/],
  [4013, /Update pi-tiller/],
]) {
  test(`close code ${code} is final, and explained`, () => {
    const { world, identifies, warning } = gatewayThat(() => code);
    runUntilIdle(world);
    assert.deepEqual([identifies.length, world.gateway.alarm], [1, null]);
    assert.match(warning(), fix);
  });
}

test("a refused content intent is left out at the next identify", () => {
  const { world, identifies, warning } = gatewayThat(({ intents }) => intents & (1 << 15) && 4014);
  runUntilIdle(world);
  assert.deepEqual(
    identifies.map(({ intents }) => intents),
    [37377, 4609],
  );
  assert.match(warning(), /Message Content intent/);
});

test("a message that is deleted while it waits behind another is never delivered", () => {
  const engine = new Engine(new World({ hasGateway: true }).thread.ports, () => queue.advance());
  const owner = {
    bot: () => ({ id: "2", roleIds: [] }),
    allowedFor: () => ({ users: ["1"], roles: [] }),
    isHeld: () => false,
    onSubscribed() {},
  };
  const calls = [];
  const queue = new DeliveryQueue(engine, owner, (item, _, done) => calls.push({ item, done }));
  engine.step(() => queue.subscribe("9", "9"));
  for (const id of ["10", "11"]) {
    const message = { id, channel_id: "9", type: 0, author: { id: "1" }, content: "hi", mention_roles: [] };
    engine.step(() => queue.created(message, false));
  }
  engine.step(() => queue.deleted("9", "11"));
  for (const { done } of calls) done({ threadId: "9" });
  assert.deepEqual(
    calls.map(({ item }) => `${item.kind} ${item.messageId}`),
    ["create 10", "delete 11"],
  );
});

test("a mention's new thread is backfilled only if a message there may have been ignored", () => {
  for (const [isNew, isAnswered, expected] of [
    [true, false, []],
    [true, true, ["10"]],
    [false, false, ["10"]],
  ]) {
    const engine = new Engine(new World({ hasGateway: true }).thread.ports, () => queue.advance());
    const [backfilled, calls] = [[], []];
    const owner = {
      bot: () => ({ id: "2", roleIds: [] }),
      allowedFor: () => ({ users: ["1"], roles: [] }),
      isHeld: () => false,
      onSubscribed: (id) => backfilled.push(id),
    };
    const queue = new DeliveryQueue(engine, owner, (_item, _route, done) => calls.push(done));
    const message = { type: 0, author: { id: "1" }, mentions: [], mention_roles: [] };
    const mention = { ...message, id: "10", channel_id: "9", content: "<@2> hi", mentions: [{ id: "2" }] };
    engine.step(() => queue.created(mention, false, isNew));
    if (isAnswered)
      engine.step(() => queue.created({ ...message, id: "11", channel_id: "10", content: "and" }, false, true));
    calls[0]({ threadId: "10" });
    assert.deepEqual([queue.subscribedSince("10"), backfilled], ["10", expected]);
  }
});
