// Less common cases of plain messages. plain-messages.test.ts has the main paths.
import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "../../support/basics.ts";
import { ChannelDriver } from "../../support/channel-driver.ts";
import { ANA, ROLE, startLongRun, system } from "../../support/systems/gateway.ts";

const { world } = system.discord;

const ana = { id: ANA, username: "ana" };

test("the bot's role counts as a mention, and a bare mention is asked for its task", async () => {
  const byRole = await system.general.threadOf(system.general.write(`<@&${world.botRoleId}>, hello`));
  await byRole.waitForIdle(/^Read: hello$/);
  const bare = await system.general.mention("");
  await bare.shows(/^What should pi do/);
  bare.write("this");
  await bare.waitForIdle(/^Read: this$/);
});

test("a thread that a command opened takes plain messages", async () => {
  const thread = await system.general.open("first");
  thread.write("second");
  await thread.waitForIdle(/^Read: .*second$/);
  assert.deepEqual(thread.read, ["first", "second"]);
});

test("a role counts in a DM, where Discord names none", async () => {
  const member = { id: "555", username: "member", roles: [ROLE] };
  world.members.set(member.id, member);
  const dm = new ChannelDriver(system, world.dmWith(member.id));
  dm.write("by my role", { by: member });
  await dm.waitForIdle(/^Read: by my role$/);
});

test("an aside to someone else reaches pi once it is edited into a message for pi", async () => {
  const thread = await system.general.greet();
  const [wrongName, noName] = ["fix it", "and test it"].map((text) => thread.write(`<@${ANA}> ${text}`));
  world.rewrite(wrongName, `<@${world.bot.id}> fix it`);
  world.rewrite(noName, "and test it");
  thread.write("the end");
  await thread.waitForIdle(/^Read: .*the end$/);
  assert.deepEqual(thread.read, ["hello", "fix it", "and test it", "the end"]);
});

test("an edit or a deletion that comes too late is reported to its author", async () => {
  const thread = await system.general.greet();
  const message = thread.write("use spaces");
  await thread.waitForIdle(/^Read: use spaces$/);
  world.rewrite(message, "use tabs");
  const notice = await thread.shows(/has not seen the edit/);
  assert.deepEqual([notice.replyTo, notice.pinged], [message, [`<@${world.owner.id}>`]]);
  world.remove(message);
  await thread.shows(/already read the message that was deleted/);
  assert.deepEqual(thread.read, ["hello", "use spaces"]);
});

test("a reply to a message with a file brings that file along", async () => {
  const thread = await system.general.greet();
  const files = [{ name: "trace.log", bytes: Buffer.from("boom") }];
  const replyTo = thread.write(`<@${ana.id}> look`, { files });
  await thread.waitForReaction(thread.write("explain this", { replyTo }), "✅");
  assert.match(thread.read.at(-1), /^explain this[^]*trace\.log/);
});

test("after an edit of a message that pi never received, the bot says that nothing changes", async () => {
  const bare = await system.general.mention("");
  await bare.shows(/^What should pi do/);
  world.rewrite(bare.starter, `<@${world.bot.id}> now with a task`);
  await bare.shows(/the edit changes nothing/);
});

test("when a second person speaks, pi is told who said what", async () => {
  const thread = await system.general.greet();
  await thread.waitForReaction(thread.write("use tabs", { by: ana }), "✅");
  await thread.waitForReaction(thread.write("no, spaces"), "✅");
  assert.deepEqual(thread.read, [
    "hello",
    'use tabs\n\n(This message is from "ana". The messages before it were from "you".)',
    'no, spaces\n\n(This message is from "you".)',
  ]);
});

test("without the permission to react, the bot says so once and goes on", async () => {
  const thread = await system.general.greet();
  thread.channel.denied.add("react");
  for (const text of ["one", "two"]) {
    thread.write(text);
    await thread.waitForIdle(new RegExp(`^Read: ${text}$`));
  }
  await thread.shows(/Give it "Add Reactions"/);
  assert.equal(thread.count(/Add Reactions/), 1);
});

test("deleting a thread during a run stops pi, tells the author, and leaves only its id on the edge", async () => {
  const { thread } = await startLongRun();
  world.deleteThread(thread.channel);
  await new ChannelDriver(system, world.dmWith(world.owner.id)).shows(/was deleted, so pi was stopped/);
  await eventually(async () => (await system.probe(thread)).rows.length === 0);
  const { rows } = await (await fetch(`${system.edge.url}/probe-hub`)).json();
  assert.deepEqual(
    rows.filter(({ key }) => key === thread.id).map(({ tbl }) => tbl),
    ["deleted"],
  );
});

test("pi gets a mention only after Discord has created its thread", async () => {
  const mayCreate = Promise.withResolvers();
  system.discord.intercept = async ({ path }, serve) => {
    if (path.endsWith("/threads")) await mayCreate.promise;
    return serve();
  };
  const channel = system.newChannel();
  const message = channel.write(`<@${world.bot.id}> early`);
  const hasWorker = ({ rows }) => rows.some(({ value }) => value.includes('"phase":"ready"'));
  await eventually(async () => hasWorker(await system.probe(message)));
  assert.deepEqual(system.requests, []);
  mayCreate.resolve();
  await (await channel.threadOf(message)).waitForIdle(/^Read: early$/);
});

test("while the machine is off, one notice names it, and the messages run when it returns", async () => {
  const thread = await system.general.greet();
  await system.worker.stop();
  await system.setTimeouts({ offlineNoticeMs: 1_000 });
  const messages = [thread.write("one"), thread.write("two")];
  const notice = await thread.shows(/^-# Waiting for \*\*.+\*\* to connect/);
  await thread.waitForReaction(messages[1], "⏳");
  await system.startWorker();
  await thread.waitForIdle(/^Read: .*two$/);
  await thread.becomes(notice, /^-# Waited for/);
  assert.deepEqual(thread.read, ["hello", "one", "two"]);
});
