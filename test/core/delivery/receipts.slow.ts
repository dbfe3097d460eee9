// Receipts and notices say what happened to a message, and what it waits for.
import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "../../support/basics.ts";
import { buttonsOf } from "../../support/channel-driver.ts";
import { openThread, system } from "../../support/systems/gateway.ts";

const { world, client } = system.discord;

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

test("a private thread that the bot has not joined gets the right advice", async () => {
  const thread = system.newThread();
  thread.channel.denied.add("view");
  await client.send(client.command(world.owner, thread.channel, "pi", { prompt: "hello" }));
  await thread.until(() =>
    world.dmWith(world.owner.id).messages.some(({ content }) => /mention the bot there/.test(content)),
  );
});
