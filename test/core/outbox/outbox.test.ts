// The outbox's real calls against the stand-in, with a clock that the test moves.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { callDiscord } from "../../../src/edge/discord/api/rest.ts";
import { Engine } from "../../../src/edge/runtime/engine.ts";
import { Outbox } from "../../../src/edge/discord/outbox/outbox.ts";
import { startDiscord } from "../../../src/playground/discord/server.ts";
import { QUICK_LIMITS } from "../../support/basics.ts";

const discord = await startDiscord(QUICK_LIMITS);
after(() => discord.stop());
const { world } = discord;
const settings = { DISCORD_BOT_TOKEN: world.botToken, DISCORD_API_URL: discord.url, TILLER_DISCORD_RATE: 50 };

function newOutbox() {
  const channel = world.addChannel("outbox");
  const state = { now: Date.now(), call: null };
  const platform = {
    store: { read: () => undefined, readAll: () => [], commit() {} },
    now: () => state.now,
    setAlarm() {},
  };
  const client = { call: (request, done) => (state.call = callDiscord(settings, request).then(done)) };
  const engine = new Engine(platform, () => outbox.advance());
  const outbox = new Outbox(engine, client, {
    noncePrefix: () => channel.id.slice(-10),
    isHeld: () => false,
    onShown() {},
  });
  const step = async (decide) => {
    engine.step(decide);
    for (let call; call !== state.call;) await (call = state.call);
  };
  const to = { kind: "channel", id: channel.id };
  return {
    channel,
    shown: () => channel.messages.filter(({ author }) => author.bot).map(({ content }) => content),
    post: (content, more) => step(() => outbox.add({ to, body: { content, tone: "normal" }, ...more })),
    edit: (key, content) => step(() => outbox.edit(key, { content, tone: "normal" })),
    hoursLater() {
      state.now += 3 * 3_600_000;
      return step(() => {});
    },
  };
}

for (const didArrive of [true, false]) {
  test(`hours after a lost answer, a post that ${didArrive ? "arrived" : "did not arrive"} ends up there once`, async () => {
    const { channel, shown, post, hoursLater } = newOutbox();
    world.nonceLifeMs = 0;
    await post("ok");
    for (let count = 0; count < 150; count++)
      world.append(channel, world.owner, { content: "ok", components: [], flags: 0 });
    discord.intercept = async (_call, serve) => {
      if (didArrive) await serve();
      return new Response("", { status: 502 });
    };
    await post("ok");
    discord.intercept = null;
    await hoursLater();
    assert.deepEqual(shown(), ["ok", "ok"]);
  });
}

for (const [name, makeUneditable, expected] of [
  ["was deleted", (channel) => world.remove(channel.messages[0]), ["after"]],
  ["is in an archived thread", (channel) => (channel.state = "archived"), ["before", "after"]],
]) {
  test(`a receipt that ${name} is posted anew when it changes`, async () => {
    const { channel, shown, post, edit } = newOutbox();
    await post("before", { key: "receipt", lifecycle: "live" });
    makeUneditable(channel);
    await edit("receipt", "after");
    assert.deepEqual(shown(), expected);
  });
}
