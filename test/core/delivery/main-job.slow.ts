// Less common cases of a message that is sent with a command. main-job.test.ts has the main paths.
import assert from "node:assert/strict";
import { test } from "node:test";
import { echoScript } from "../../support/basics.ts";
import { ChannelDriver } from "../../support/channel-driver.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem();
await system.discord.gateway.connected();

const { world } = system.discord;

test("the commands are registered at start, and /health counts the worker", async () => {
  assert.deepEqual(world.commands.map(({ name }) => name).toSorted(), [
    "Ask pi",
    ..."btw cap clear compact diff export file fork help hook login machine model move pi preview".split(" "),
    ..."project ps queue resume run schedule sh status stop thinking threads undo".split(" "),
  ]);
  assert.deepEqual(await (await fetch(`${system.edge.url}/health`)).json(), { ok: true, machines: 1 });
});

test("the same words, sent three times, are three messages", async () => {
  const thread = system.newThread();
  await Promise.all([thread.say("again"), thread.say("again"), thread.say("again")]);
  await thread.until(() => thread.count(/✓ Read by pi/) === 3);
  await thread.waitForIdle(/^Read: again/);
  assert.deepEqual(thread.read, ["again", "again", "again"]);
});

test("an answer larger than a frame and a row arrives whole, in files", async () => {
  const text = `Here: ${"0123456789 😀 é\n".repeat(200_000)}end`;
  system.script = () => ({ text });
  const thread = system.newThread();
  await thread.say("say a lot");
  await thread.waitForIdle(/Part (\d+) of \1 /);
  const files = thread.channel.messages.flatMap((message) => message.files);
  assert.ok(files.map(({ bytes }) => Buffer.from(bytes).toString()).join("") === text);
});

test("an error that pi retries is not reported as a failure", async () => {
  const errors = [{ status: 503, error: "overloaded" }];
  system.script = (request) => errors.shift() ?? echoScript(request);
  const thread = system.newThread();
  await thread.say("try");
  await thread.waitForIdle(/^Read: try$/);
  assert.equal(thread.count(/failed/i), 0);
});

test("what an extension displays is posted, and a command that would replace the session says that it cannot", async () => {
  const thread = system.newThread();
  const command = thread.hold("command");
  await thread.run("hook");
  await command.run(({ pi }) => pi.sendMessage({ customType: "note", content: "A note.", display: true }));
  await thread.shows(/^A note\.$/);
  assert.deepEqual(await command.run(({ ctx }) => ctx.newSession()), { cancelled: true });
  await thread.shows(/asked to start a new session.* Here, use \/clear/);
  await command.release();
});

test("a long message whose thread cannot be opened comes back whole, by DM", async () => {
  const channel = new ChannelDriver(system, world.addChannel("closed"));
  channel.channel.denied.add("send");
  const text = "word ".repeat(1_000).trim();
  await channel.say(text);
  const { files } = await new ChannelDriver(system, world.dmWith(world.owner.id)).shows(/whole of your message/);
  assert.equal(Buffer.from(files[0].bytes).toString(), text);
});
