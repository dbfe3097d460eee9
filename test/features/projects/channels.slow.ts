// Which project a new thread gets: a pin, a name in a mention, and the offer to start again in another.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { joinEdge } from "../../../src/cli/join.ts";
import { openHome } from "../../../src/host/home.ts";
import { buttonsOf, ChannelDriver } from "../../support/channel-driver.ts";
import { operate } from "../../support/operations.ts";
import { friend, useProjects } from "../../support/projects.ts";
import { writeFiles } from "../../support/repo.ts";

const { system } = await useProjects(
  { app: {}, api: {}, notes: {}, slow: { worktree: true, setup: "sleep 600" } },
  { hasProjectRoot: true, workerSettings: { TILLER_SANDBOX: false } },
);
await system.discord.gateway.connected();
const { world } = system.discord;
const OFFER = "Start in another project";

const respond = async (channel, ...command) => {
  const { original } = await channel.command(...command);
  return channel.until(() => original.content);
};

async function firstPostOf(thread) {
  const post = await thread.shows(/^-# Working in/);
  return { post, project: /\*\*(\w+)\*\*/.exec(post.content)[1], buttons: buttonsOf(post) };
}

async function openMenu(thread, user) {
  const { original: menu } = await thread.press((await firstPostOf(thread)).post, OFFER, user);
  await thread.until(() => menu.content);
  return menu;
}

async function restartedFrom(thread) {
  const { content } = await thread.shows(/^This thread was stopped\. Its first message was started again/);
  const channel = await thread.until(() => world.channels.get(/<#(\d+)>/.exec(content)[1]));
  return new ChannelDriver(system, channel);
}

test("a pinned channel keeps its project, whatever single threads name, until it is unpinned", async () => {
  const channel = system.newChannel();
  assert.match(await respond(channel, "project pin", { project: "api" }, friend), /owner/);
  assert.match(await respond(channel, "project pin", { project: "nothing" }), /^No one project is called/);
  assert.match(await respond(channel, "project pin", { project: "API" }), /now work in \*\*api\*\* on \*\*laptop/);
  const named = await channel.open("one", { project: "notes" });
  assert.equal((await firstPostOf(named)).project, "notes");
  await system.restartEdge();
  await system.discord.gateway.connected();
  const { project, buttons } = await firstPostOf(await channel.mention("two"));
  assert.deepEqual([project, buttons], ["api", []]);

  assert.match(await respond(named, "project pin"), new RegExp(`<#${channel.id}> now work in \\*\\*notes`));
  assert.match(await respond(channel, "project unpin"), /no longer pinned to \*\*notes/);
  assert.match(await respond(channel, "project unpin"), /is not pinned/);
  assert.deepEqual((await firstPostOf(await channel.open("three"))).buttons, [OFFER]);
});

test("in a channel that is pinned to a removed project, a message fails, and runs in no other", async () => {
  const channel = system.newChannel();
  writeFiles(join(system.projectRoot, "shop"), { "a.txt": "" });
  await operate(channel, "project add", { folder: "shop" });
  await respond(channel, "project pin", { project: "shop" });
  await operate(channel, "project remove", { name: "shop" });
  const thread = await channel.open("four");
  await thread.shows(/no longer serves the project "shop".*\/project unpin/);
  assert.deepEqual(thread.read, []);
});

test("revoking a machine unpins its channels, which are told", async () => {
  const channel = system.newChannel();
  const [, code] = /--code (\S+)/.exec(await respond(channel, "machine pair"));
  const profile = { name: "server", projects: ["batch"], users: [], code };
  await joinEdge(openHome(join(system.root, "server")), system.edge.url, system.edge.url, profile);
  await respond(channel, "project pin", { project: "batch" });
  await respond(channel, "machine revoke", { name: "server" });
  await channel.shows(/no longer pinned to \*\*batch\*\*, because its machine was revoked/);
  assert.match(await respond(channel, "project unpin"), /is not pinned/);
});

test("a mention that starts with a project's name works there, and any other word before a colon is just text", async () => {
  const named = await system.newChannel().mention("API: fix the expiry bug");
  await named.waitForIdle(/^Read: API: fix the expiry bug/);
  assert.equal((await firstPostOf(named)).project, "api");
  named.write(`<@${world.bot.id}> notes: in a thread this is only text`);
  await named.waitForIdle(/^Read: notes: in a thread/);
  const unnamed = await system.newChannel().mention("note: be brief");
  await unnamed.waitForIdle(/^Read: note: be brief/);
  assert.equal((await firstPostOf(unnamed)).project, "app");
});

test("the first message starts again once, with its file and its author, and the old thread stops", async () => {
  const long = system.longCommand("wrong-project");
  system.script = ({ raw, messages }) =>
    raw.includes(join(system.root, "api")) || messages.at(-1).role !== "user"
      ? { text: "Done here" }
      : { tools: [{ name: "bash", args: { command: long.prompt.slice(2) } }] };
  const channel = system.newChannel();
  const files = [{ name: "log.txt", bytes: Buffer.from("the log") }];
  const thread = await channel.mention("fix the expiry bug", { by: friend, files });
  await long.started();
  const [menu, second] = [await openMenu(thread), await openMenu(thread, friend)];
  assert.deepEqual(buttonsOf(menu), ["api", "notes", "slow"]);
  await thread.press(menu, "api");
  assert.match((await thread.press(second, "notes", friend)).original.content, /already started again, in \*\*api/);

  const again = await restartedFrom(thread);
  await again.waitForIdle(/^Done here/);
  await thread.becomes(menu, new RegExp(`^Opened <#${again.id}>`));
  await thread.shows(/Stopped/);
  assert.equal((await firstPostOf(again)).project, "api");
  assert.match(again.shown.join("\n"), /\*\*friend\*\*/);
  const [read, ...more] = again.read;
  assert.match(read, /^fix the expiry bug/);
  assert.deepEqual([readFileSync(/\/\S+log\.txt/.exec(read)[0], "utf8"), more], ["the log", []]);
  const { post, buttons } = await firstPostOf(thread);
  assert.deepEqual([buttons, channel.count(/^\*\*friend\*\*: fix the expiry bug/)], [[], 1]);
  assert.match(post.content, /chose \*\*api\*\* instead/);
});

test("a message that still waits for the setup moves with its options, and cannot be run here too", async () => {
  const thread = await system.newChannel().open("five", { project: "slow", worktree: true });
  await thread.press(await openMenu(thread), "app");
  const again = await restartedFrom(thread);
  await again.waitForIdle(/^Read: five/);
  assert.match((await firstPostOf(again)).post.content, /\*\*app\*\*.* in a worktree/);
  await thread.waitForIdle(/./);
  assert.deepEqual([thread.read, thread.channel.messages.flatMap(buttonsOf).includes("Run")], [[], false]);
});

test("a first message that was edited or deleted since is not sent again, and /clear ends the offer", async () => {
  const thread = await system.newChannel().mention("six");
  await thread.waitForIdle(/^Read: six/);
  const menu = await openMenu(thread);
  const pickApi = async () => (await thread.press(menu, "api")).original.content;
  world.rewrite(thread.starter, `<@${world.bot.id}> seven`);
  await thread.shows(/has not seen the edit/);
  assert.match(await pickApi(), /^The first message was edited since/);
  world.remove(thread.starter);
  await thread.shows(/the message that was deleted/);
  assert.match(await pickApi(), /^The first message was deleted since/);
  await thread.command("clear");
  const { post } = await firstPostOf(thread);
  await thread.until(() => buttonsOf(post).length === 0);
  assert.match(await pickApi(), /^That offer has ended/);
});
