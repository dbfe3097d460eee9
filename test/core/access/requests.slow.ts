// Join codes, and requests that are repeated or slow.
import assert from "node:assert/strict";
import { once } from "node:events";
import { join } from "node:path";
import { test } from "node:test";
import { MessageFlags } from "discord-api-types/v10";
import WebSocket from "ws";
import { PROTOCOL_VERSION } from "../../../src/protocol/frames.ts";
import { joinEdge, newSecret } from "../../../src/cli/join.ts";
import { timeouts } from "../../../src/edge/runtime/timeouts.ts";
import { openHome } from "../../../src/host/home.ts";
import { listen } from "../../../src/playground/loopback.ts";
import { ChannelDriver } from "../../support/channel-driver.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem({ settings: { TILLER_ALLOW_USERS: "<@11>, 12", TILLER_ALLOW_ROLES: "<@&21>" } });
await system.discord.gateway.connected();
const { world, client } = system.discord;

const post = (body, headers) => fetch(client.endpoint, { method: "POST", body, headers });

/** Asserts that pi read only `texts`. It first runs one more message, so that earlier ones are in the history. */
async function onlyReads(thread, texts) {
  await thread.say("last");
  await thread.waitForIdle(/^Read: .*last$/);
  assert.deepEqual(thread.read, [...texts, "last"]);
}

function socketStatus(path, token) {
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  const socket = new WebSocket(`${system.edge.url}${path}`, { headers }).on("error", () => {});
  return Promise.race([
    once(socket, "unexpected-response").then(([, response]) => response.statusCode),
    once(socket, "open").then(() => 101),
  ]).finally(() => socket.terminate());
}

test("two deliveries of one /pi command open one thread", async () => {
  const channel = new ChannelDriver(system, world.addChannel("twice"));
  const first = client.command(world.owner, channel.channel, "pi", { prompt: "open once" });
  await Promise.all([client.send(first), post(first.body, client.signedHeaders(first.body))]);
  await onlyReads(await channel.opened(first.original), ["open once"]);
  assert.equal([...world.channels.values()].filter(({ parentId }) => parentId === channel.id).length, 1);
});

test("a join code works once, and a machine's sockets reach only its own threads", async () => {
  const thread = system.newThread();
  await onlyReads(thread, []);
  const path = `/threads/${thread.id}/socket?protocol=${PROTOCOL_VERSION}`;
  assert.equal(await socketStatus(`/machines/socket?protocol=${PROTOCOL_VERSION}`), 401);
  assert.equal(await socketStatus(`/machines/socket?protocol=${PROTOCOL_VERSION}`, newSecret()), 401);
  assert.equal(await socketStatus("/machines/socket?protocol=99", system.token), 426);
  assert.equal(await socketStatus(path), 401);

  const home = openHome(join(system.root, "second-machine"));
  const joinWith = (code) => joinEdge(home, system.edge.url, "local", { name: "other", projects: [], users: [], code });
  for (const code of [system.joinCode, newSecret(), undefined]) {
    await assert.rejects(joinWith(code), /join code is missing, wrong, used/);
  }
  const code = newSecret();
  await system.restartEdge({ TILLER_JOIN_CODE: code });
  const { edge } = await joinWith(code);
  assert.equal(await socketStatus(path, edge.token), 403);
  assert.equal(await socketStatus(path, system.token), 101);
  await onlyReads(thread, ["last"]);
});

test("when a Thread is slow, Discord gets a deferral in time, and the real response follows", async () => {
  assert.ok(timeouts.deferInteractionMs <= 2_000, "A deferral must leave a second to reach Discord within its 3 s.");
  await system.setTimeouts({ deferInteractionMs: 100 });
  const thread = system.newThread();
  const released = Promise.withResolvers();
  const gate = await listen(() => released.promise.then(() => new Response()));
  await fetch(`${system.edge.url}/gate?url=${gate.url}`);
  // The stand-in gives up on any of these after 3 s.
  const [said, status, stop] = await Promise.all([
    thread.command("pi", { prompt: "slowly" }),
    thread.command("status"),
    system.newThread().command("stop"),
  ]);
  assert.deepEqual(
    [said, status, stop].map(({ callback }) => callback.type),
    [5, 5, 5],
  );
  released.resolve();
  await thread.becomes(said.original, /> slowly\n-# ✓ Read by pi/);
  await thread.becomes(status.original, /Idle|Working/);
  const [refusal] = await thread.until(
    () => /Nothing/.test(stop.channel.messages[0]?.content) && stop.channel.messages,
  );
  assert.ok(refusal.flags & MessageFlags.Ephemeral);
  await fetch(`${system.edge.url}/gate`);
  await gate.stop();
});
