// Every way in which a run ends badly says so, and offers a way on.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { echoScript, PNG } from "../../support/basics.ts";
import { buttonsOf } from "../../support/channel-driver.ts";
import { allEnded, installFaultyExtension, pidFrom } from "../../support/sessions.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem();
const COSTLY = { cost: { input: 1, output: 0, cacheRead: 0, cacheWrite: 0 } };
system.model.configure(system.agentDir, COSTLY, [{ id: "other" }]);
installFaultyExtension(system);
const { owner } = system.discord.world;
const LIMIT = { status: 429, error: "You have hit your usage limit. Try again in ~143 min." };

test("an empty answer is not shown as done, and Continue works once", async () => {
  const thread = system.newThread();
  system.script = () => ({ text: "" });
  await thread.say("think");
  const notice = await thread.shows(/without saying anything/);
  await thread.shows(/^\*\*No answer\*\*/);
  system.script = echoScript;
  const second = system.discord.client.button(owner, notice, "Continue");
  await thread.press(notice, "Continue");
  await thread.waitForIdle(/^Read: .*Go on from where you stopped/);
  assert.match((await system.discord.client.send(second)).original.content, /has moved on/);
  await thread.until(() => buttonsOf(notice).length === 0);
  assert.deepEqual(
    (await thread.suggestions("fork", "from", "")).map(({ name }) => name),
    ["think"],
  );
});

test("a provider's error is one sentence with the fix, a ping and Retry, and /status repeats it", async () => {
  const thread = system.newThread();
  for (const [status, sentence] of [
    [401, /no valid login/],
    [429, /limiting requests/],
    [500, /has a fault/],
  ]) {
    system.script = () => ({ status, error: "no thanks" });
    await thread.say("try");
    const notice = await thread.shows(sentence);
    assert.deepEqual([notice.pinged, buttonsOf(notice)[0]], [[`<@${owner.id}>`], "Retry"]);
    assert.match(notice.content, /The error was: [^{]*no thanks[^}]*$/);
    assert.match(await thread.status(), /The last run failed/);
  }
});

test("a provider's error during /compact gets the same sentence", async () => {
  const thread = system.newThread();
  await thread.ask("one");
  await thread.ask("two");
  system.script = () => ({ status: 401, error: "no thanks" });
  assert.match(await thread.outcome("compact"), /^⚠ Failed: pi has no valid login[^{]*no thanks \(401\)$/);
});

test("one tap goes on without the image or the text that the provider refuses, and keeps the rest", async () => {
  writeFileSync(join(system.folder, "bad.png"), PNG);
  const thread = system.newThread();
  await thread.ask("remember this");
  const refusing = (bad) => (request) => {
    if (request.raw.includes(bad)) return { status: 400, error: "Invalid request" };
    return request.messages.at(-1).text === "look"
      ? { tools: [{ name: "read", args: { path: "bad.png" } }] }
      : { text: `Read: without ${bad}` };
  };
  for (const [bad, prompt, dropped] of [
    ["image_url", "look", "an image"],
    ["poison", "poison pill", "the message “poison pill”"],
  ]) {
    system.script = refusing(bad);
    const offered = () => thread.channel.messages.find((each) => buttonsOf(each).includes("Go on without it"));
    await thread.say(prompt);
    const first = await thread.until(offered);
    await thread.say("and this");
    const { original } = await thread.press(
      await thread.until(() => offered() !== first && offered()),
      "Go on without it",
    );
    assert.equal(await thread.settled(original), `✓ pi goes on without ${dropped}`);
    await thread.waitForIdle(new RegExp(`^Read: without ${bad}`));
    assert.ok(["remember this", "look", "and this"].every((text) => system.modelSaw().includes(text)));
  }
});

test("each further tap drops an earlier part, until the provider accepts the rest", async () => {
  const thread = system.newThread();
  await thread.ask("keep");
  await thread.ask("poison");
  system.script = ({ raw }) => (raw.includes("poison") ? { status: 400, error: "Invalid" } : { text: "Accepted" });
  await thread.say("more");
  let offer;
  const isNewOffer = (each) => each !== offer && buttonsOf(each).includes("Go on without it");
  for (const dropped of ["the message “more”", "its own last step", "the message “poison”"]) {
    offer = await thread.until(() => thread.channel.messages.find(isNewOffer));
    const { original } = await thread.press(offer, "Go on without it");
    assert.equal(await thread.settled(original), `✓ pi goes on without ${dropped}`);
  }
  await thread.waitForIdle(/^Accepted/);
  assert.ok(system.modelSaw().includes("keep"));
});

test("a usage limit pauses the thread with its queue and no process, across restarts, until Retry now", async () => {
  const thread = system.newThread();
  const pid = await pidFrom(thread);
  const reply = Promise.withResolvers();
  system.script = () => reply.promise;
  await thread.say("first");
  await thread.until(() => system.requests.length === 1);
  const receipts = [await thread.say("second"), await thread.say("third"), await thread.say("fourth", "queue")];
  reply.resolve(LIMIT);
  const notice = await thread.shows(/\*\*Paused until <t:(\d+):f>/);
  assert.equal(Math.round((Number(/<t:(\d+)/.exec(notice.content)[1]) - Date.now() / 1000) / 60), 143);
  for (const receipt of receipts) await thread.becomes(receipt, /usage limit to end/);
  await allEnded(pid);
  await system.restartEdge();
  system.killWorker();
  assert.match(await thread.status(), /^\*\*Paused\*\*[^]*3 unread messages/);
  assert.deepEqual([system.requests.length, thread.read], [1, ["first"]]);

  system.script = echoScript;
  await thread.press(notice, "Retry now");
  await thread.waitForIdle(/^Read: fourth$/);
  assert.deepEqual(thread.read.slice(2), ["second", "third", "fourth"]);
  await thread.until(() => !notice.content.includes("goes on by itself"));
});

test("a pause ends by itself, with /model, and with /stop", async () => {
  const thread = system.newThread();
  const failOnce = (error) => {
    const replies = [{ status: 429, error }];
    system.script = (request) => replies.shift() ?? echoScript(request);
  };
  const resumed = (count) =>
    thread.until(() => thread.count(/^Read: .*Go on from/) === count && thread.count(/^\*\*Done/) === count);
  const paused = (count) =>
    thread.until(() => thread.count(/\*\*Paused until/) === 1 && thread.count(/\*\*The pause is over/) === count - 1);
  failOnce("usage limit reached. Try again in 1 s");
  await thread.say("one");
  await resumed(1);

  failOnce(LIMIT.error);
  await thread.say("two");
  await paused(2);
  assert.match(await thread.outcome("model", { name: "other" }), /^✓/);
  await resumed(2);

  failOnce(LIMIT.error);
  await thread.say("three");
  await paused(3);
  await thread.command("stop");
  assert.equal(await thread.ask("four"), "Read: three | four");
});

test("raising /cap lets a run that waits at the cap go on", async () => {
  const thread = system.newThread();
  await thread.outcome("cap", { dollars: 0.01 });
  system.script = (request) => ({ ...echoScript(request), tokens: 20_000 });
  await thread.say("$ echo more");
  await thread.until(() => thread.channel.messages.some((each) => buttonsOf(each).includes("Stop here")));
  await thread.outcome("cap", { dollars: 5 });
  await thread.waitForIdle(/^Output: more/);
});

test("a thread that opened with no login works after one, and is never shown a local path", async (t) => {
  const file = join(system.agentDir, "models.json");
  const models = readFileSync(file);
  t.after(() => writeFileSync(file, models));
  writeFileSync(file, '{"providers":{}}');
  const thread = system.newThread();
  assert.match(await thread.settled(await thread.say("early")), /^⚠ Failed: pi has no valid login/);
  writeFileSync(file, models);
  assert.equal(await thread.ask("late"), "Read: late");
  assert.equal(thread.count(/providers\.md/), 0);
});
