// Recovery of the socket to Discord's Gateway.
import assert from "node:assert/strict";
import { test } from "node:test";
import { GatewayOpcodes } from "discord-api-types/v10";
import { ChannelDriver } from "../../support/channel-driver.ts";
import { useSystem } from "../../support/system.ts";

const ROLE = "222";
const system = await useSystem({ heartbeatMs: 1_000, withHooks: false, settings: { TILLER_ALLOW_ROLES: ROLE } });
const { world, gateway } = system.discord;
await gateway.connected();

const status = async () => (await system.general.command("status")).original.content;

for (const [what, breakIt] of Object.entries({
  "a close": () => gateway.close(1001),
  "a reconnect request": () => gateway.sendOpcode(GatewayOpcodes.Reconnect),
  "an invalid session that can be resumed": () => gateway.sendOpcode(GatewayOpcodes.InvalidSession, true),
  "an unacknowledged heartbeat": () => gateway.goSilent(),
  "a deploy, with only the alarm to wake it,": () => system.restartEdge({}, false),
})) {
  test(`after ${what} the session is resumed, and no identify is spent`, async () => {
    const thread = await system.general.greet();
    const { identifiesLeft, resumes } = gateway;
    await breakIt();
    thread.write("meanwhile");
    await thread.waitForIdle(/^Read: meanwhile$/);
    await system.watch.until(() => gateway.resumes > resumes);
    assert.equal(gateway.identifiesLeft, identifiesLeft);
    assert.deepEqual(thread.read, ["hello", "meanwhile"]);
  });
}

test("after a night with the edge off, missed messages run once, in order, before newer ones", async () => {
  await system.setTimeouts({ identifySpacingMs: 100 });
  const thread = await system.general.greet();
  const dm = new ChannelDriver(system, world.dmWith(world.owner.id));
  await system.edge.stop();
  gateway.invalidateSessions();

  thread.write("one");
  const stranger = { id: "333", username: "stranger" };
  for (let count = 0; count < 150; count++) thread.write("noise", { by: stranger });
  world.rewrite(thread.write("tow"), "two");
  world.remove(thread.write("never mind"));
  thread.write("by my role", { by: { id: "555", username: "member", roles: [ROLE] } });
  dm.write("in private");
  const mention = system.general.write(`<@${world.bot.id}> a new task`);

  // The catch-up fetch is delayed until a live message has arrived, which must not overtake the older ones.
  const fetching = Promise.withResolvers();
  const released = Promise.withResolvers();
  system.discord.intercept = async ({ method, path }, serve) => {
    if (method !== "GET" || path !== `/channels/${thread.id}/messages`) return serve();
    const page = await serve();
    fetching.resolve();
    await released.promise;
    return page;
  };
  await system.startEdge();
  await fetching.promise;
  const live = thread.write("live");
  released.resolve();

  await thread.waitForReaction(live, "✅");
  assert.deepEqual(
    thread.read.map((text) => text.split("\n")[0]),
    ["hello", "one", "two", "by my role", "live"],
  );
  await dm.waitForIdle(/^Read: in private$/);
  await (await system.general.threadOf(mention)).waitForIdle(/^Read: a new task$/);
});

test("after an invalid session, what was answered is not run again", async () => {
  await system.setTimeouts({ identifySpacingMs: 100 });
  const thread = await system.general.greet();
  await thread.waitForReaction(thread.write("answered"), "✅");
  const { identifiesLeft } = gateway;
  gateway.invalidateSessions();
  thread.write("missed");
  gateway.sendOpcode(GatewayOpcodes.InvalidSession, false);
  await thread.waitForIdle(/^Read: missed$/);
  assert.equal(gateway.identifiesLeft, identifiesLeft - 1);
  assert.deepEqual(thread.read, ["hello", "answered", "missed"]);
});

test("without the content intent, mentions and commands work, and the bot says what is missing", async () => {
  await system.setTimeouts({ identifySpacingMs: 100 });
  world.hasContentIntent = false;
  await system.restartEdge();
  assert.match(system.joined.missing, /turn on the Message Content intent/);
  const thread = await system.general.greet();
  thread.write("unseen");
  await thread.shows(/^pi did not get this.*Message Content intent/);
  await thread.say("by command");
  await thread.waitForIdle(/^Read: by command$/);
  assert.match(await status(), /Message Content intent/);
  assert.deepEqual(thread.read, ["hello", "by command"]);

  world.hasContentIntent = true;
  await system.restartEdge();
  assert.equal(system.joined.missing, null);
  await gateway.connected();
});

test("with the Gateway off, commands do everything, and the bot says what is missing", async () => {
  await system.restartEdge({ TILLER_GATEWAY: "off" });
  assert.match(system.joined.missing, /^Plain messages are off/);
  const thread = await system.general.open("by command");
  await thread.waitForIdle(/^Read: by command$/);
  assert.match(await status(), /TILLER_GATEWAY is off/);
  assert.equal(gateway.isConnected, false);
});
