import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";
import { transcribe } from "../../../src/features/voice/supervisor.ts";
import { eventually, firstLine, firstLineScript } from "../../support/basics.ts";
import { buttonsOf, ChannelDriver } from "../../support/channel-driver.ts";
import { recogniser, speak, TRANSCRIBE_KEY } from "../../support/recogniser.ts";
import { startedThread, system, world } from "../../support/systems/triggers.ts";

const { respond } = recogniser;
beforeEach(() => {
  system.script = firstLineScript;
  Object.assign(recogniser, { respond, requests: [] });
});

/** The recogniser answers only once the returned function has been called. */
function holdRecogniser() {
  const gate = Promise.withResolvers();
  recogniser.respond = async (words) => (await gate.promise, respond(words));
  return gate.resolve;
}

test("a voice message keeps its place while it is transcribed, even if the worker dies meanwhile", async () => {
  const thread = await startedThread();
  const release = holdRecogniser();
  speak(thread, "first");
  await thread.waitForReaction(thread.write("second"), "⏳");
  await thread.shows(/Waiting for a voice message to be transcribed/);
  await eventually(() => recogniser.requests.length === 1);
  system.killWorker();
  await eventually(() => recogniser.requests.length === 2);
  assert.deepEqual(thread.read, ["hello"]);
  release();
  await thread.waitForIdle(/^Read: .*second/);
  assert.deepEqual(thread.read.map(firstLine), ["hello", "first", "second"]);
  assert.doesNotMatch(thread.read[1], /\.ogg/);
  assert.deepEqual(recogniser.requests[0], {
    path: "/v1/audio/transcriptions",
    model: "tiny",
    auth: `Bearer ${TRANSCRIBE_KEY}`,
  });
});

test("a voice message can start a conversation in a DM", async () => {
  const dm = new ChannelDriver(system, world.dmWith(world.owner.id));
  speak(dm, "good morning");
  await dm.waitForIdle(/^Read: good morning/);
});

test("the transcript can be edited until pi reads it, and not afterwards", async () => {
  const thread = system.newThread();
  const long = system.longCommand("before-voice");
  await thread.say(long.prompt);
  await long.started();
  speak(thread, "use taps");
  const receipt = await thread.shows(/^🎤.*\n> use taps\n-# ⏳/);
  await thread.fillIn(await thread.press(receipt, "Edit"), "use tabs");
  await thread.becomes(receipt, /> use tabs\n/);
  const lateForm = await thread.press(receipt, "Edit");
  await long.finish();
  await thread.waitForIdle(/^Read: use tabs/);
  assert.deepEqual(buttonsOf(receipt), []);
  assert.match((await thread.fillIn(lateForm, "use spaces")).original.content, /read that already[^]*use spaces/);
  assert.deepEqual(thread.read.slice(1).map(firstLine), ["use tabs"]);
});

test("a failure hands it back with the cause and the fix, and holds up nothing", async () => {
  const thread = await startedThread();
  for (const [response, pattern] of [
    [
      () => new Response(`bad key ${TRANSCRIBE_KEY}`, { status: 401 }),
      /answered 401\. Check TILLER\\?_TRANSCRIBE\\?_KEY/,
    ],
    [() => new Response("<html>"), /has no transcript/],
    [() => Response.json({ text: " " }), /no words were heard/],
    [() => new Response("", { status: 503 }), /Press Run to try again/],
  ]) {
    recogniser.respond = response;
    await thread.waitForReaction(speak(thread, "try again"), "⚠️");
    await thread.shows(pattern);
  }
  assert.equal(thread.count(new RegExp(TRANSCRIBE_KEY)), 0);
  assert.equal(await thread.ask("typed"), "Read: typed");

  recogniser.respond = respond;
  await thread.press(await thread.shows(/Press Run to try again/), "Run");
  await thread.waitForIdle(/^Read: try again/);
  await thread.fillIn(await thread.press(await thread.shows(/no words were heard/), "Edit"), "typed instead");
  await thread.waitForIdle(/^Read: typed instead/);
  assert.equal(thread.read.at(-1), "typed instead");
});

test("with nothing configured, the cause names the setting", async () => {
  const { cause } = await transcribe({ name: "voice.ogg", url: "", size: 1 }, undefined, []);
  assert.match(cause, /Set TILLER_TRANSCRIBE_URL/);
});

test("Stop returns a voice message that is being transcribed, and deleting one withdraws it", async () => {
  const thread = await startedThread();
  const release = holdRecogniser();
  const stopped = speak(thread, "stopped");
  await eventually(() => recogniser.requests.length === 1);
  await thread.command("stop");
  await thread.waitForReaction(stopped, "↩️");
  const deleted = speak(thread, "deleted");
  await eventually(() => recogniser.requests.length === 2);
  world.remove(deleted);
  assert.equal(await thread.ask("typed"), "Read: typed");
  release();
  await thread.press(await thread.shows(/Returned/), "Run");
  await thread.waitForIdle(/^Read: stopped/);
  assert.deepEqual(thread.read.map(firstLine), ["hello", "typed", "stopped"]);
});
