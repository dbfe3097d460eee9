// A message that is sent with a command gets its answer. Commands arrive as signed HTTP requests, as at a deployed edge.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ChannelType } from "discord-api-types/v10";
import { echoScript, latestUserMessages } from "../../support/basics.ts";
import { buttonsOf, ChannelDriver } from "../../support/channel-driver.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem();
await system.discord.gateway.connected();

const { world } = system.discord;

test("/pi in a channel opens a thread, in which pi edits a file and runs a command", async () => {
  writeFileSync(join(system.folder, "greeting.txt"), "hello wrold\n");
  const turns = [
    { tools: [{ name: "edit", args: { path: "greeting.txt", edits: [{ oldText: "wrold", newText: "world" }] } }] },
    { tools: [{ name: "bash", args: { command: "cat greeting.txt; pwd" } }] },
  ];
  system.script = (request) => turns.shift() ?? echoScript(request);

  const thread = await system.general.open("fix the typo");
  await thread.waitForIdle(/^Output/);

  assert.equal(readFileSync(join(system.folder, "greeting.txt"), "utf8"), "hello world\n");
  assert.equal(thread.channel.name, "fix the typo");
  assert.deepEqual(
    thread.shown.map((content) => content.replace(/[\d.]+ s\b/g, "N s")),
    [
      "**you**\n> fix the typo\n-# ✓ Read by pi",
      "**Done** in N s\n✓ edit `greeting.txt` · N s\n✓ bash `cat greeting.txt; pwd` · N s\n-# scripted · 330 tokens · $0.00 · context 0% full",
      `Output: hello world\n${system.folder}`,
    ],
  );
  assert.ok(!thread.channel.messages.flatMap(buttonsOf).includes("Stop"));
});

test("the progress message shows the running tool, the time and a Stop button", async () => {
  const thread = system.newThread();
  const command = system.longCommand("progress");
  await thread.say(command.prompt);
  await command.started();
  const progress = await thread.shows(/^\*\*Working\*\* · started <t:\d+:R>\n▸ bash `sleep 600/);
  assert.deepEqual(buttonsOf(progress), ["Stop"]);
  await command.finish();
  await thread.becomes(progress, /^\*\*Done\*\* in .*\n✓ bash/);
});

test("twenty messages, sent without waiting for a run, reach the model once and in order", async () => {
  const thread = await system.general.open("message 0");
  const texts = Array.from({ length: 20 }, (_, index) => `message ${index}`);
  for (const text of texts.slice(1)) await thread.say(text);
  await thread.waitForIdle(/^Read: .*message 19$/);
  assert.deepEqual(system.modelSaw(), texts);
  assert.deepEqual(thread.read, texts);
  assert.equal(thread.count(/✓ Read by pi/), 20);
});

test("two threads run at once and never mix", async () => {
  const [left, right] = [system.newThread(), system.newThread()];
  const [slow, slower] = [system.longCommand("left"), system.longCommand("right")];
  await Promise.all([left.say(slow.prompt), right.say(slower.prompt)]);
  await Promise.all([slow.started(), slower.started()]);
  await Promise.all([left.say("only left"), right.say("only right")]);
  await Promise.all([slow.finish(), slower.finish()]);
  await Promise.all([left.waitForIdle(/^Read: only left$/), right.waitForIdle(/^Read: only right$/)]);
  assert.deepEqual(left.read, [slow.prompt, "only left"]);
  assert.deepEqual(right.read, [slower.prompt, "only right"]);
  assert.ok(!system.requests.some(({ raw }) => raw.includes("only left") && raw.includes("only right")));
  assert.equal(left.count(/only right/) + right.count(/only left/), 0);
});

test("a long answer is split under Discord's limit, and pings nobody", async () => {
  const code = Array.from({ length: 200 }, (_, index) => `const line${index} = ${index};`);
  system.script = () => ({
    text: `@everyone <@${world.owner.id}> <@&1>\n\`\`\`ts\n${code.join("\n")}\n\`\`\`\nThe end.`,
  });
  const thread = system.newThread();
  await thread.say(`@here <@${world.owner.id}> write it`);
  await thread.waitForIdle(/The end\.$/);
  const parts = thread.shown.filter((content) => content.includes("const line"));
  assert.equal(parts.length, 3);
  assert.deepEqual(
    parts.flatMap((part) => /```ts\n([^]*)\n```/.exec(part)[1].split("\n")),
    code,
  );
  assert.deepEqual(
    thread.channel.messages.flatMap(({ pinged }) => pinged),
    [],
  );
});

test("a permanent model error is reported with its cause, and the next message runs", async () => {
  system.script = (request) =>
    latestUserMessages(request).at(-1) === "first" ? { status: 400, error: "no credit left" } : echoScript(request);
  const thread = system.newThread();
  await thread.say("first");
  await thread.waitForIdle(/The run failed.*no credit left/);
  assert.match((await thread.command("status")).original.content, /^\*\*Idle\*\*/);
  await thread.say("second");
  await thread.waitForIdle(/^Read: .*second$/);
});

test("a DM is a conversation of its own", async () => {
  const dm = new ChannelDriver(system, world.dmWith(world.owner.id));
  await dm.say("psst");
  await dm.waitForIdle(/^Read: psst$/);
});

test("commands that need a thread say so in a channel, and /status lists the machines", async () => {
  assert.match((await system.general.command("stop")).original.content, /Use this command in one of pi's threads/);
  assert.match((await system.general.command("status")).original.content, /\*\* is connected/);
  assert.match((await system.general.say("  \n ")).content, /prompt is empty/);
});

for (const [name, prepare, advice] of [
  ["without the permission", (channel) => channel.denied.add("threads"), /Create Public Threads/],
  ["where the bot cannot write", (channel) => channel.denied.add("send"), /Send Messages/],
  ["in a voice channel", (channel) => (channel.type = ChannelType.GuildVoice), /Use \/pi in a text channel/],
]) {
  test(`a thread that cannot be opened ${name} says why, and returns the prompt`, async () => {
    const channel = new ChannelDriver(system, world.addChannel("strict"));
    prepare(channel.channel);
    const reply = await channel.say(`never read ${name}`);
    await channel.becomes(reply, advice);
    assert.match(reply.content, /> never read/);
    assert.ok(!system.requests.some(({ raw }) => raw.includes("never read")));
  });
}
