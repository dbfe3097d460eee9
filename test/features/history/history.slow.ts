// /compact, /export and /fork.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ChannelType } from "discord-api-types/v10";
import { echoScript, eventually } from "../../support/basics.ts";
import { ChannelDriver } from "../../support/channel-driver.ts";
import { writeFiles } from "../../support/repo.ts";
import { useSystem } from "../../support/system.ts";

const LOGIN = "sk-scripted-0123456789abcdef";
const system = await useSystem({
  prepare: ({ agentDir }) =>
    writeFiles(agentDir, { "auth.json": JSON.stringify({ scripted: { type: "api_key", key: LOGIN } }) }),
});
const { world } = system.discord;

async function forkOf(thread, values) {
  const before = thread.count(/^Forked into/);
  await thread.command("fork", values);
  await thread.until(() => thread.count(/^Forked into/) > before);
  const [, id] = /<#(\d+)>/.exec(thread.shown.findLast((text) => text.startsWith("Forked into")));
  return new ChannelDriver(system, world.channel(id));
}

test("/compact waits visibly for the run, and passes its instructions on", async () => {
  const build = system.longCommand("compact");
  const thread = await system.general.open(build.prompt);
  await build.started();
  const { original: receipt } = await thread.command("compact", { instructions: "keep the port numbers" });
  await thread.becomes(receipt, /⏳.*run/);
  system.script = (request) => (request.raw.includes("summar") ? { text: "THE SUMMARY" } : echoScript(request));
  await build.finish();
  assert.match(await thread.settled(receipt), /^✓ Compacted from/);
  await thread.shows(/^Output: finished/);

  system.script = echoScript;
  await thread.ask("one");
  system.script = () => ({ text: "THE SECOND SUMMARY" });
  assert.match(await thread.outcome("compact", { instructions: "keep the host names" }), /^✓ Compacted/);
  assert.ok(system.requests.some(({ raw }) => raw.includes("keep the host names")));
  system.script = echoScript;
  await thread.ask("two");
  assert.match(system.requests.at(-1).raw, /THE SECOND SUMMARY/);
});

test("pi's login is hidden in the thread and in /export's page", async () => {
  const thread = system.newThread();
  assert.match(await thread.ask(`$ cat "${system.agentDir}/auth.json"`), /"key":"\\?\[hidden\\?\]"/);
  assert.equal(await thread.outcome("export"), "✓ Done");
  const [file] = (await thread.shows(/^The session so far/)).files;
  const [, data] = /<script id="session-data"[^>]*>([^<]+)/.exec(Buffer.from(file.bytes).toString());
  const session = Buffer.from(data, "base64").toString();
  assert.equal(file.name, "session.html");
  assert.match(session, /api_key.*\[hidden\]/);
  assert.ok(!session.includes(LOGIN));
});

test("a fork during a long build answers an aside, and the build goes on", async () => {
  const build = system.longCommand("aside");
  const thread = system.newThread();
  await thread.ask("the plan");
  await thread.say(build.prompt);
  await build.started();
  const aside = await forkOf(thread, { prompt: "what is the plan?" });
  await aside.waitForIdle(/^Read: .*what is the plan\?/);
  assert.deepEqual(aside.read, ["the plan", build.prompt, "what is the plan?"]);

  await build.finish();
  await thread.waitForIdle(/^Output: finished/);
  assert.deepEqual(thread.read, ["the plan", build.prompt]);
});

test("a fork from an earlier message leaves out that message and the rest", async () => {
  const thread = system.newThread();
  for (const text of ["first", "a wrong turn", "third"]) await thread.ask(text);
  const [from] = await thread.suggestions("fork", "from", "wrong");
  const fork = await forkOf(thread, { from: from.value });
  await fork.shows(/^pi last said:\nRead: first/);
  await fork.ask("a better turn");
  assert.deepEqual(fork.read, ["first", "a better turn"]);
});

test("a forum post forks into another post, with a tag if the forum requires one, and its author joins it", async () => {
  const forum = world.addChannel("tasks", { type: ChannelType.GuildForum });
  forum.tags = ["Solved", "Bug", "Fork"].map((name) => ({ id: world.newId(), name, moderated: name === "Solved" }));
  const post = new ChannelDriver(system, world.post(forum, world.owner, "a task", "hello"));
  await post.ask("in the post");
  const fork = await forkOf(post, { prompt: "in the fork" });
  await fork.waitForIdle(/^Read: .*in the fork/);
  assert.equal(fork.channel.parentId, forum.id);
  assert.deepEqual(fork.channel.tags, [forum.tags[2]]);
  await eventually(() => fork.channel.members.has(world.owner.id));
});
