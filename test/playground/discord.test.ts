// The stand-in must reject invalid requests, or the tests that run against it would prove little.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { loadRequestCheck } from "../../src/playground/discord/openapi.ts";
import { startDiscord } from "../../src/playground/discord/server.ts";
import { listen } from "../../src/playground/loopback.ts";

const discord = await startDiscord();
after(() => discord.stop());
const { world, client } = discord;

function post(channel, body, token = world.botToken) {
  const headers = {
    authorization: `Bot ${token}`,
    "user-agent": "DiscordBot (https://example.com, 1)",
    "content-type": "application/json",
  };
  return fetch(`${discord.url}/v10/channels/${channel.id}/messages`, {
    method: "POST",
    headers,
    body: JSON.stringify(body),
  });
}

const button = { type: 2, style: 1, label: "Go", custom_id: "same" };

for (const [name, body, code] of [
  ["2,001 characters", { content: "x".repeat(2_001) }, 50035],
  ["an empty message", { content: " " }, 50006],
  ["an unknown key", { content: "x", colour: 1 }, 50035],
  ["a long nonce", { content: "x", nonce: "n".repeat(26) }, 50035],
  ["a repeated custom_id", { content: "x", components: [{ type: 1, components: [button, button] }] }, 50035],
]) {
  test(`it refuses ${name}, and records a violation`, async () => {
    const response = await post(world.addChannel("strict"), body);
    assert.deepEqual([response.status, (await response.json()).code], [400, code]);
    assert.equal(world.violations.splice(0).length, 1);
  });
}

test("it refuses a wrong token", async () => {
  assert.equal((await post(world.general, { content: "x" }, "wrong")).status, 401);
});

test("it counts down in its headers, and then answers 429", async () => {
  discord.buckets.limits = { ...discord.buckets.limits, route: { calls: 2, windowMs: 600_000 } };
  const channel = world.addChannel("busy");
  const answers = [];
  for (let count = 0; count < 3; count++) {
    const { status, headers } = await post(channel, { content: "x" });
    answers.push(`${status} ${headers.get("x-ratelimit-remaining")}`);
  }
  assert.deepEqual(answers, ["200 1", "200 0", "429 0"]);
});

test("a mention pings unless allowed_mentions rules it out", async () => {
  const channel = world.addChannel("loud");
  await post(channel, { content: "@everyone <@1>" });
  await post(channel, { content: "@everyone <@1>", allowed_mentions: { parse: [] } });
  assert.deepEqual(
    channel.messages.map(({ pinged }) => pinged),
    [["@everyone", "<@1>"], []],
  );
});

test("an interaction that gets no answer in 3 s fails", async () => {
  const endpoint = await listen(() => new Promise(() => {}));
  client.endpoint = endpoint.url;
  await assert.rejects(client.send(client.build(world.owner, world.general, 2, {})), { name: "TimeoutError" });
  await endpoint.stop();
});

const specFile = process.env.TILLER_DISCORD_OPENAPI;

test(
  "the OpenAPI check tells a good request from a bad one",
  { skip: !specFile && "TILLER_DISCORD_OPENAPI is not set" },
  async () => {
    const check = await loadRequestCheck(specFile);
    assert.equal(check("POST", "/channels/1/messages", { content: "x" }), null);
    assert.match(check("POST", "/channels/1/messages", { content: 5 }), /content/);
    assert.match(check("POST", "/nowhere", {}), /no such operation/);
  },
);
