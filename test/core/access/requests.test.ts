import assert from "node:assert/strict";
import { test } from "node:test";
import { MessageFlags } from "discord-api-types/v10";
import { ChannelDriver } from "../../support/channel-driver.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem({ settings: { TILLER_ALLOW_USERS: "<@11>, 12", TILLER_ALLOW_ROLES: "<@&21>" } });
await system.discord.gateway.connected();
const { world, client } = system.discord;
const stranger = { id: "99", username: "stranger", roles: ["22"] };

const post = (body, headers) => fetch(client.endpoint, { method: "POST", body, headers });

/** Asserts that pi read only `texts`. It first runs one more message, so that earlier ones are in the history. */
async function onlyReads(thread, texts) {
  await thread.say("last");
  await thread.waitForIdle(/^Read: .*last$/);
  assert.deepEqual(thread.read, [...texts, "last"]);
}

test("a signed PING is answered", async () => {
  const body = JSON.stringify({ type: 1 });
  assert.deepEqual(await (await post(body, client.signedHeaders(body))).json(), { type: 1 });
});

test("forged, stale and oversized requests reach no model", async () => {
  const thread = system.newThread();
  const { body } = client.command(world.owner, thread.channel, "pi", { prompt: "forged" });
  const signed = client.signedHeaders(body);
  const huge = body.replace("{", `{"padding":"${"x".repeat(300_000)}",`);
  const statuses = [
    await post(body, {}),
    await post(body.replace("forged", "Forged"), signed),
    await post(`${body} `, signed),
    await post(body, { ...signed, "x-signature-ed25519": "00".repeat(64) }),
    await post(body, { ...signed, "x-signature-ed25519": "not hex" }),
    await post(body, client.signedHeaders(body, Date.now() - 6 * 60_000)),
    await post(body, client.signedHeaders(body, Date.now() + 6 * 60_000)),
    await post(huge, client.signedHeaders(huge)),
    await post("{", client.signedHeaders("{")),
  ].map(({ status }) => status);
  assert.deepEqual(statuses, [401, 401, 401, 401, 401, 401, 401, 413, 400]);
  await onlyReads(thread, []);
});

test("a repeated message is read once, and a repeated /stop spares a later run", async () => {
  const thread = system.newThread();
  const stop = await thread.command("stop");
  const command = system.longCommand("repeat");
  const said = await thread.command("pi", { prompt: command.prompt });
  await command.started();
  for (const { body } of [said, stop, said]) assert.equal((await post(body, client.signedHeaders(body))).status, 200);
  await command.finish();
  await thread.waitForIdle(/^Output: finished/);
  await onlyReads(thread, [command.prompt]);
});

test("a stranger's command, button or form does nothing, and is refused privately", async () => {
  const thread = system.newThread();
  const command = system.longCommand("stranger");
  await thread.say(command.prompt);
  await command.started();
  const progress = await thread.shows(/^\*\*Working/);
  const form = await client.send(client.messageCommand(world.owner, "Ask pi", progress));
  const tries = [
    await thread.command("pi", { prompt: "mine now" }, stranger),
    await system.general.command("pi", { prompt: "mine now" }, stranger),
    await new ChannelDriver(system, world.dmWith(stranger.id)).command("pi", { prompt: "mine now" }, stranger),
    await thread.command("stop", {}, stranger),
    await thread.command("clear", {}, stranger),
    await thread.command("status", {}, stranger),
    await thread.press(progress, "Stop", stranger),
    await client.send(client.messageCommand(stranger, "Ask pi", progress)),
    await thread.fillIn(form, "mine now", stranger),
  ];
  for (const { original } of tries) {
    assert.match(original.content, /You are not allowed/);
    assert.ok(original.flags & MessageFlags.Ephemeral);
  }
  await command.finish();
  await thread.waitForIdle(/^Output: finished/);
  await onlyReads(thread, [command.prompt]);
  assert.ok(!system.requests.some(({ raw }) => raw.includes("mine now")));
});

test("listed users and roles may use pi", async () => {
  const thread = system.newThread();
  await thread.command("pi", { prompt: "by id" }, { id: "11", username: "named" });
  await thread.command("pi", { prompt: "by role" }, { id: "98", username: "member", roles: ["21"] });
  await thread.waitForIdle(/by role/);
  await thread.until(() => thread.count(/Read by pi/) === 2);
  assert.deepEqual(
    thread.read.map((text) => text.split("\n")[0]),
    ["by id", "by role"],
  );
});
