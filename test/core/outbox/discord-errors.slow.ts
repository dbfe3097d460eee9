// Rate limits, server errors and refusals from Discord's REST API.
import assert from "node:assert/strict";
import { test } from "node:test";
import { REAL_LIMITS } from "../../../src/playground/discord/rate-limits.ts";
import { eventually, isAlive, echoScript, QUICK_LIMITS } from "../../support/basics.ts";
import { ChannelDriver } from "../../support/channel-driver.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem();

const { discord } = system;
const dm = new ChannelDriver(system, discord.world.dmWith(discord.world.owner.id));

const TRANSIENT_ERRORS = {
  "a 429": () => Response.json({ message: "Slow down", retry_after: 0.05, global: false }, { status: 429 }),
  "a 429 whose body is HTML": () =>
    new Response("<h1>Error 1015</h1>", { status: 429, headers: { "retry-after": "0.05" } }),
  "a 503": () => new Response("upstream connect error", { status: 503 }),
  "a response that is lost after Discord acted": (serve) => serve().then(() => new Response("", { status: 502 })),
};

for (const [name, fail] of Object.entries(TRANSIENT_ERRORS)) {
  test(`${name}, at every other call, drops and duplicates nothing`, async () => {
    let calls = 0;
    discord.intercept = (_call, serve) => (calls++ % 2 === 0 ? fail(serve) : serve());
    const channel = new ChannelDriver(system, discord.world.addChannel(name));
    const thread = await channel.open("weather");
    await thread.waitForIdle(/^Read: weather$/);
    assert.deepEqual(
      thread.shown.map((content) => content.slice(0, 7)),
      ["**you**", "**Done*", "Read: w"],
    );
    assert.equal(channel.count(/weather/), 1);
  });
}

test("an answer whose call times out is posted once", async () => {
  await system.setTimeouts({ discordCallMs: 500 });
  const thread = system.newThread();
  discord.intercept = async ({ body }, serve) => {
    const response = await serve();
    if (body?.content !== "Read: first") return response;
    discord.intercept = null;
    return new Promise(() => {});
  };
  await thread.say("first");
  await thread.shows(/^Read: first$/);
  await thread.say("second");
  await thread.waitForIdle(/^Read: second$/);
  assert.equal(thread.count(/^Read: first$/), 1);
});

test("under Discord's real limits, a long answer arrives in order with no 429", async () => {
  discord.buckets.limits = REAL_LIMITS;
  const { refused } = discord.buckets;
  system.script = () => ({ text: ["a", "b", "c", "d", "e", "f"].map((letter) => letter.repeat(1_200)).join("\n") });
  const thread = system.newThread();
  await thread.say("write");
  await thread.waitForIdle(/^fff/);
  discord.buckets.limits = QUICK_LIMITS;
  assert.equal(
    thread.shown
      .slice(2)
      .map((content) => content[0])
      .join(""),
    "abcdef",
  );
  assert.equal(discord.buckets.refused, refused);
});

test("an answer that is stored when the edge dies is posted after its restart, with no worker and no message", async () => {
  const thread = system.newThread();
  const refused = Promise.withResolvers();
  discord.intercept = ({ body }, serve) => {
    if (body?.content !== "Read: outlast") return serve();
    refused.resolve();
    return new Response("", { status: 503 });
  };
  await thread.say("outlast");
  await refused.promise;
  await system.worker.stop();
  await system.edge.stop();
  discord.intercept = null;
  await system.startEdge();
  await thread.shows(/^Read: outlast$/);
  await system.startWorker();
});

test("a receipt whose initial response never reached Discord is posted as a message", async () => {
  await system.setTimeouts({ replyCreationMs: 300 });
  const thread = system.newThread();
  const { client, world } = discord;
  const { body } = client.command(world.owner, thread.channel, "pi", { prompt: "unanswered" });
  await fetch(client.endpoint, { method: "POST", body, headers: client.signedHeaders(body) });
  await thread.shows(/> unanswered\n-# ✓ Read by pi/);
});

test("a post that is rejected with an HTML body does not block later posts", async () => {
  const thread = system.newThread();
  discord.intercept = ({ body }, serve) =>
    body?.content === "Read: odd" ? new Response("<h1>Bad</h1>", { status: 400 }) : serve();
  await thread.say("odd");
  await thread.waitForIdle(/Discord refused a message here \(status 400\)/);
});

test("a post that AutoMod blocks is reported, and later posts arrive", async () => {
  const thread = system.newThread();
  discord.intercept = ({ body }, serve) =>
    body?.content === "Read: rude"
      ? Response.json({ code: 200000, message: "Blocked by AutoMod" }, { status: 400 })
      : serve();
  await thread.say("rude");
  await thread.waitForIdle(/Discord refused a message here \(Blocked by AutoMod\)/);
  await thread.say("polite");
  await thread.waitForIdle(/^Read: polite$/);
});

/** Makes a thread unwritable just as pi posts a message and starts a long command, and waits for the DM about it. */
async function brokenDuringARun(name, breakThread) {
  const thread = system.newThread();
  const command = system.longCommand(name);
  const [asked, mayAnswer] = [Promise.withResolvers(), Promise.withResolvers()];
  system.script = async () => {
    asked.resolve();
    await mayAnswer.promise;
    // A short remark would only be shown in the progress message.
    const text = `Finding of ${name}: ${"and more ".repeat(40)}`;
    return { text, ...echoScript({ messages: [{ role: "user", text: command.prompt }] }) };
  };
  await thread.say("work");
  await asked.promise;
  await thread.say(`queued in ${name}`, "queue");
  await thread.shows(/^\*\*Working/);
  const started = command.started();
  let refusals = 0;
  discord.intercept = async ({ method, path }, serve) => {
    if (!path.startsWith(`/channels/${thread.id}`) || method === "GET") return serve();
    await started;
    breakThread(thread.channel);
    refusals++;
    return serve();
  };
  mayAnswer.resolve();
  const notice = await dm.shows(new RegExp(`<#${thread.id}>`));
  const pids = await started;
  await eventually(async () => !pids.some(isAlive) && (await system.probe(thread)).alarm === null);
  assert.equal(refusals, 1);
  assert.match(notice.content, new RegExp(`> queued in ${name}`));
  discord.intercept = null;
  system.script = echoScript;
  return { thread, notice };
}

test("a deleted thread stops the work, and its author gets the cause and the answer by DM", async () => {
  const { notice } = await brokenDuringARun("deleted", (channel) => (channel.state = "deleted"));
  assert.match(notice.content, /was deleted, so pi was stopped/);
  await dm.shows(/^Finding of deleted: /);
});

for (const [name, breakThread, fixThread, advice] of [
  ["locked", (channel) => (channel.state = "locked"), (channel) => (channel.state = "open"), /Unlock it/],
  [
    "forbidden",
    (channel) => channel.denied.add("send"),
    (channel) => channel.denied.clear(),
    /Send Messages in Threads/,
  ],
]) {
  test(`a ${name} thread stops the work, explains the fix by DM, and catches up once it is fixed`, async () => {
    const { thread, notice } = await brokenDuringARun(name, breakThread);
    assert.match(notice.content, advice);
    fixThread(thread.channel);
    await thread.command("status");
    await thread.shows(/Failed: the bot could not post/);
    await thread.shows(/^\*\*Stopped/);
    assert.equal(thread.count(/^Finding/), 1);
  });
}

test("a revoked token ends the calls, and nothing is lost", async () => {
  const thread = system.newThread();
  let tries = 0;
  discord.intercept = ({ method, path }, serve) => {
    if (!path.startsWith(`/channels/${thread.id}`) || method === "GET") return serve();
    tries++;
    return Response.json({ message: "401: Unauthorized", code: 0 }, { status: 401 });
  };
  const settled = thread.hold("agent_settled");
  await thread.say("locked out");
  await settled.release();
  await eventually(async () => (await system.probe(thread)).rows.some(({ value }) => value.includes("**Done**")));
  assert.equal(tries, 1);
  assert.match((await thread.command("status")).original.content, /refuses the bot token/);
  await thread.becomes(await thread.say("unanswered"), /Read by pi\n⚠ Discord refuses the bot token/);
  discord.intercept = null;
  await eventually(async () => !(await thread.command("status")).original.content.includes("bot token"));
  await thread.waitForIdle(/^Read: locked out$/);
});
