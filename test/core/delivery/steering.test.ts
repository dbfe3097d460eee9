// A second message at every moment at which pi would lose or reorder it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { echoScript } from "../../support/basics.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem();

async function readsInOrder(thread, texts) {
  await thread.waitForIdle(new RegExp(`^Read: .*${texts.at(-1)}$`));
  assert.deepEqual(thread.read, texts);
  assert.equal(thread.count(/Failed|failed/), 0);
}

async function warmThread() {
  const thread = system.newThread();
  await thread.say("warm");
  await thread.waitForIdle(/^Read: warm$/);
  return thread;
}

/** Sends "B" during the gap, and asserts that it reaches pi's queue while the handler is still paused. */
async function steersInTheGap(thread, gap) {
  await gap.reached();
  const asked = system.requests.length;
  const receipt = await thread.say("B");
  const isQueued = gap.untilQueued().then(() => true);
  const isRefused = thread.until(() => /Failed|Read/.test(receipt.content)).then(() => false);
  assert.ok(await Promise.race([isQueued, isRefused]), `B did not reach pi's queue: ${receipt.content}`);
  assert.equal(system.requests.length, asked);
  await gap.release();
  await thread.waitForIdle(/^Read: .*B$/);
}

test("in the gap of a warm session", async () => {
  const thread = await warmThread();
  const gap = thread.hold("before_agent_start");
  await thread.say("A");
  await steersInTheGap(thread, gap);
  assert.deepEqual(system.modelSaw(), ["warm", "A", "B"]);
  assert.equal(thread.count(/^\*\*Done/), 2);
});

test("while a new thread's session starts", async () => {
  const starting = system.hooks.hold("session_start");
  const gap = system.hooks.hold("before_agent_start", ({ text }) => text === "A");
  const thread = await system.general.open("A");
  await starting.reached();
  await thread.say("early");
  await starting.release();
  await steersInTheGap(thread, gap);
  assert.deepEqual(system.modelSaw(), ["A", "early", "B"]);
});

test("while the session starts after /clear", async () => {
  const thread = await warmThread();
  const [starting, gap] = [thread.hold("session_start"), thread.hold("before_agent_start")];
  await thread.command("clear");
  await thread.say("A");
  await starting.reached();
  await thread.say("early");
  await starting.release();
  await steersInTheGap(thread, gap);
  assert.deepEqual(system.modelSaw(), ["A", "early", "B"]);
});

test("while a new worker resumes an interrupted run", async () => {
  const thread = system.newThread();
  const command = system.longCommand("recovery");
  await thread.say(command.prompt);
  await command.started();
  const [starting, gap] = [thread.hold("session_start"), thread.hold("before_agent_start")];
  system.killWorker();
  await starting.reached();
  await thread.say("early");
  await starting.release();
  await steersInTheGap(thread, gap);
  const [first, wake, ...rest] = system.modelSaw();
  assert.deepEqual([first, ...rest], [command.prompt, "early", "B"]);
  assert.match(wake, /cut off/);
});

test("in the same instant as the first", async () => {
  const thread = await warmThread();
  await Promise.all([thread.say("A"), thread.say("B")]);
  const { rows } = await system.probe(thread);
  assert.equal(JSON.parse(rows.find(({ key }) => key === "record").value).messageCount, 3);
  await thread.until(() => thread.count(/✓ Read by pi/) === 3);
  await thread.waitForIdle(/^Read: [AB]/);
  assert.deepEqual(thread.read.toSorted(), ["A", "B", "warm"]);
});

test("while an input handler is slow for all", async () => {
  const thread = system.newThread();
  const slow = ["A", "B", "C"].map((text) => thread.hold("input", text));
  for (const text of ["A", "B", "C"]) await thread.say(text);
  for (const handler of slow) await handler.release();
  await readsInOrder(thread, ["A", "B", "C"]);
});

test("while an input handler is slow for the first alone", async () => {
  const thread = system.newThread();
  const slow = thread.hold("input", "A");
  await thread.say("A");
  await slow.reached();
  await thread.say("B");
  await thread.command("status");
  assert.deepEqual(
    thread.saw("input").map(({ text }) => text),
    ["A"],
  );
  await slow.release();
  await readsInOrder(thread, ["A", "B"]);
});

test("during an agent_settled handler, with a third close behind", async () => {
  const thread = system.newThread();
  const settling = thread.hold("agent_settled");
  const slow = thread.hold("input", "B");
  await thread.say("A");
  await settling.reached();
  await thread.say("B");
  await thread.say("C");
  await settling.release();
  await slow.release();
  await readsInOrder(thread, ["A", "B", "C"]);
});

test("as the turn ends", async () => {
  const thread = system.newThread();
  const ending = thread.hold("agent_end");
  await thread.say("A");
  await ending.reached();
  await thread.say("B");
  await ending.untilQueued();
  await ending.release();
  await readsInOrder(thread, ["A", "B"]);
});

test("during a manual compaction: it waits, visibly", async () => {
  const thread = await warmThread();
  const [command, compaction] = [thread.hold("command"), thread.hold("session_before_compact")];
  await thread.run("hook");
  await command.run(({ ctx }) => void ctx.compact());
  await command.release();
  await compaction.reached();
  await thread.becomes(await thread.say("B"), /Waiting for pi to compact/);
  await compaction.release();
  await readsInOrder(thread, ["warm", "B"]);
});

test("during an automatic compaction: it waits, visibly", async () => {
  const thread = await warmThread();
  const compaction = thread.hold("session_before_compact");
  system.script = () => ({ text: "So full.", tokens: 127_000 });
  await thread.say("A");
  await compaction.reached();
  system.script = echoScript;
  await thread.shows(/^\*\*Compacting/);
  await thread.becomes(await thread.say("B"), /Waiting for pi to compact/);
  await compaction.release();
  await readsInOrder(thread, ["warm", "A", "B"]);
});

test("when an extension starts a run between the driver's busy check and pi's", async () => {
  const thread = system.newThread();
  const [slow, theirs] = [thread.hold("input", "A"), thread.hold("before_agent_start", "from an extension")];
  const receipt = await thread.say("A");
  await slow.run(({ pi }) => void pi.sendUserMessage("from an extension"));
  await theirs.reached();
  await slow.release();
  await theirs.untilQueued();
  assert.match(receipt.content, /⏳/);
  await theirs.release();
  await readsInOrder(thread, ["from an extension", "A"]);
});

test("when an extension aborts the run and leaves a steer in pi's queue", async () => {
  const thread = system.newThread();
  const [ending, slow] = [thread.hold("agent_end"), thread.hold("input", "C")];
  await thread.say("A");
  await ending.reached();
  await thread.say("B");
  await ending.untilQueued();
  await thread.say("C");
  await slow.reached();
  await ending.run(({ ctx }) => void ctx.abort());
  await ending.release();
  await thread.shows(/^Read: B/);
  await slow.release();
  await readsInOrder(thread, ["A", "B", "C"]);
});

test("when a handler rewrites or swallows it, the receipt is still its own", async () => {
  const thread = system.newThread();
  const [rewritten, swallowed] = [thread.hold("input", "A"), thread.hold("input", "B")];
  const receipts = [await thread.say("A"), await thread.say("B"), await thread.say("C")];
  await rewritten.release({ action: "transform", text: "C" });
  await swallowed.release({ action: "handled" });
  await thread.becomes(receipts[2], /✓/);
  await readsInOrder(thread, ["C", "C"]);
  assert.deepEqual(
    receipts.map(({ content }) => content.split("✓ ")[1]),
    ["Read by pi", "Handled by an extension", "Read by pi"],
  );
  assert.ok(!system.requests.at(-1).raw.includes("tillerId"));
});

test("during a tool: several corrections are seen together, and /queue waits for the run's end", async () => {
  const thread = system.newThread();
  const command = system.longCommand("corrections");
  await thread.say(command.prompt);
  await command.started();
  await thread.becomes(await thread.say("afterwards", "queue"), /Queued until this run ends/);
  await thread.say("after that", "queue");
  const marker = thread.hold("command");
  await thread.say("use tabs");
  await thread.say("no semicolons");
  // The driver submits this command only after pi has accepted both corrections.
  await thread.run("hook");
  await marker.release();
  assert.match(
    (await thread.command("status")).original.content,
    /afterwards · Queued[^]*use tabs · Waiting for pi's current step/,
  );
  await command.finish();
  await thread.waitForIdle(/^Read: after that$/);
  assert.deepEqual(
    thread.shown.filter((content) => content.startsWith("Read: ")),
    ["Read: use tabs | no semicolons", "Read: afterwards", "Read: after that"],
  );
});
