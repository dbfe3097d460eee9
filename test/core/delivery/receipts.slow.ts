// What the thread says is what happened, and nothing that is stuck holds up the rest.
import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "../../support/basics.ts";
import { buttonsOf } from "../../support/channel-driver.ts";
import { useSystem } from "../../support/system.ts";

const ana = { id: "111", username: "ana" };
const system = await useSystem({ isPublic: false, settings: { TILLER_ALLOW_USERS: ana.id } });
const { world, client, gateway } = system.discord;
await gateway.connected();

async function openThread() {
  const thread = await system.general.mention("start");
  await thread.waitForIdle(/^\*\*Done/);
  return thread;
}

/** The Gateway keeps order, so once a new message has its receipt, the Thread has every earlier change. */
async function afterChanges(thread) {
  const marker = thread.write("marker");
  await thread.waitForReaction(marker, "⏳");
}

test("a command whose response is lost shows that it arrived, and its retry is recognised", async () => {
  const thread = await openThread();
  system.discord.intercept = ({ path }, serve) =>
    path.endsWith("/callback") ? new Response("", { status: 503 }) : serve();
  await assert.rejects(thread.say("deploy"), /did not respond/);
  system.discord.intercept = null;
  await thread.shows(/> deploy\n-# ✓ Read by pi/);
  assert.match((await thread.say("deploy")).content, /it did arrive/);
  await thread.settled(await thread.say("deploy"));
  assert.deepEqual(thread.read, ["start", "deploy", "deploy"]);
});

test("a receipt is not edited before its interaction is answered", async () => {
  const thread = await openThread();
  const [calls, isRead] = [[], thread.shows(/^Read: slow/)];
  system.discord.intercept = async ({ path }, serve) => {
    if (path.endsWith("/callback")) await isRead;
    if (/callback|@original/.test(path)) calls.push(path.split("/").at(-1));
    return serve();
  };
  await thread.settled(await thread.say("slow"));
  assert.equal(calls[0], "callback");
});

for (const [change, read, act] of [
  ["an edit", ["new words", "marker"], (message) => world.rewrite(message, "new words")],
  ["a deletion", ["marker"], (message) => world.remove(message)],
  ["an edit down to the mention", ["marker"], (message) => world.rewrite(message, `<@${world.bot.id}>`)],
])
  test(`${change} wins during a slow before_agent_start`, async () => {
    const thread = await openThread();
    const gap = thread.hold("before_agent_start");
    const message = thread.write("old words");
    await gap.reached();
    act(message);
    await afterChanges(thread);
    await gap.release();
    await thread.waitForIdle(/^Read: .*marker/);
    assert.deepEqual([thread.read.slice(1), thread.count(/already read|Failed/)], [read, 0]);
    assert.ok(!system.requests.some(({ raw }) => raw.includes("old words")));
  });

test("a waiting reply's quote follows the original", async () => {
  const thread = await openThread();
  const command = system.longCommand("quotes");
  thread.write(command.prompt);
  await command.started();
  const [edited, deleted] = [thread.write("use tabs"), thread.write("my password")];
  await thread.waitForReaction(thread.write("as said", { replyTo: edited }), "⏳");
  await thread.waitForReaction(thread.write("see above", { replyTo: deleted }), "⏳");
  world.rewrite(edited, "use spaces");
  world.remove(deleted);
  await afterChanges(thread);
  await command.finish();
  await thread.waitForIdle(/^Read: [^]*marker/);
  assert.doesNotMatch(thread.read.join(), /tabs|password/);
  assert.match(thread.read[3], /^as said[^]*use spaces/);
});

test("an edit and a deletion that were made while the Gateway had no session are noticed", async () => {
  const thread = await openThread();
  const [edited, deleted] = [thread.write("one"), thread.write("two")];
  await thread.waitForReaction(deleted, "✅");
  await system.edge.stop();
  gateway.invalidateSessions();
  world.rewrite(edited, "uno");
  world.remove(deleted);
  await system.startEdge();
  await thread.shows(/has not seen the edit/);
  await thread.shows(/message that was deleted/);
});

test("many messages that Stop returns share one post, and Run all sends them in order", async () => {
  const thread = await openThread();
  const command = system.longCommand("many");
  thread.write(command.prompt);
  await command.started();
  const texts = Array.from({ length: 8 }, (_, index) => `m${index}`);
  const messages = texts.map((text) => thread.write(text));
  await thread.waitForReaction(messages.at(-1), "⏳");
  await thread.command("stop");
  const shared = await thread.shows(/did not read 8 messages/);
  assert.deepEqual([thread.count(/Returned unread/), buttonsOf(shared)], [1, ["Run all", "Discard all"]]);
  await thread.press(shared, "Run all");
  for (const message of messages) await thread.waitForReaction(message, "✅");
  assert.deepEqual([thread.read.slice(2), shared.content], [texts, "-# ↩ Sent again: 8 messages"]);
});

test("a channel whose history keeps failing holds only its own messages, which say why", async () => {
  const [broken, other] = [await openThread(), await openThread()];
  await system.setTimeouts({ heldNoticeMs: 200, identifySpacingMs: 0 });
  system.discord.intercept = ({ method, path }, serve) =>
    method === "GET" && path === `/channels/${broken.id}/messages` ? new Response("", { status: 500 }) : serve();
  gateway.close(4009);
  gateway.invalidateSessions();
  await gateway.connected();
  broken.write("held");
  other.write("free");
  await other.waitForIdle(/^Read: free/);
  await broken.shows(/stored, but delayed: Discord is not returning/);
  system.discord.intercept = null;
  await broken.waitForIdle(/^Read: held/);
});

test("a plain message that pi is slow to take says what it waits for", async () => {
  const thread = await openThread();
  await system.setTimeouts({ heldNoticeMs: 200 });
  const input = thread.hold("input");
  thread.write("slow");
  const notice = await thread.shows(/^-# Waiting for pi to start/);
  await input.release();
  await thread.becomes(notice, /^-# Waited for pi to start\.$/);
});

test("/status shows a compaction, and a cap that is too large is refused", async () => {
  const thread = await openThread();
  await thread.ask("more");
  const compaction = thread.hold("session_before_compact");
  await thread.command("compact");
  await compaction.reached();
  await eventually(async () => (await thread.status()).startsWith("**Compacting**"));
  await compaction.release();
  assert.match((await thread.command("cap", { dollars: 1e30 })).original.content, /at most/);
});

test("a Gateway that cannot connect is reported", async () => {
  const warning = async () => (await (await fetch(`${system.edge.url}/health`)).json()).warning;
  await system.setTimeouts({ gatewayDownMs: 100 });
  gateway.isDown = true;
  gateway.close(1001);
  assert.match(await eventually(warning), /cannot connect to Discord's Gateway/);
  gateway.isDown = false;
  await eventually(async () => (await warning()) === undefined);
});

test("a removed user's waiting message does not run, and what an added user wrote before is not replayed", async () => {
  const [thread, bo] = [await openThread(), { id: "112", username: "bo" }];
  await system.worker.stop();
  const waiting = thread.write("from ana", { by: ana });
  await thread.waitForReaction(waiting, "⏳");
  await system.edge.stop();
  thread.write("as a stranger", { by: bo });
  await system.startEdge({ TILLER_ALLOW_USERS: bo.id });
  await system.startWorker();
  await thread.shows(/Failed: its author is no longer allowed/);
  thread.write("as a user", { by: bo });
  await thread.waitForIdle(/^Read: as a user/);
  assert.equal(thread.read.length, 2);
});

test("a private thread that the bot has not joined gets the right advice", async () => {
  const thread = system.newThread();
  thread.channel.denied.add("view");
  await client.send(client.command(world.owner, thread.channel, "pi", { prompt: "hello" }));
  await thread.until(() =>
    world.dmWith(world.owner.id).messages.some(({ content }) => /mention the bot there/.test(content)),
  );
});
