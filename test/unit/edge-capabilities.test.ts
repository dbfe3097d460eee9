// The edge beside a worker that is older or newer than itself.
import assert from "node:assert/strict";
import { test } from "node:test";
import { timeOf } from "../../src/edge/discord/api/snowflake.ts";
import { Queries } from "../../src/edge/hub/queries.ts";
import { EDGE_CAPABILITIES, supports, WORKER_CAPABILITIES } from "../../src/protocol/capabilities.ts";
import { parseFrame } from "../../src/protocol/codec.ts";
import { machineFrameSchema } from "../../src/protocol/control.ts";
import { workerFrameSchema } from "../../src/protocol/frames.ts";
import { Person } from "../simulation/person.ts";
import { runUntilIdle } from "../simulation/schedule.ts";
import { World } from "../simulation/world.ts";
import { JOBS } from "../../src/protocol/jobs.ts";

/** A thread whose first message has been answered. `announce` replaces what its worker announces. */
function attachedThread(announce = () => WORKER_CAPABILITIES) {
  const world = new World();
  const toThread = world.toThread.bind(world);
  world.toThread = (socket, frame) =>
    toThread(socket, frame.type === "ready" ? { ...frame, capabilities: announce() } : frame);
  const person = new Person(world);
  person.begin("in a thread");
  runUntilIdle(world);
  const { socket } = world.machine;
  const { stream } = socket.up.delivered[0];
  const { cursor } = socket.down.delivered.findLast(({ type }) => type === "ack");
  const receive = (json) => toThread(socket, parseFrame(workerFrameSchema, JSON.stringify(json)));
  return {
    world,
    person,
    socket,
    cursor,
    receive,
    receiveEvents: (...events) => receive({ type: "events", stream, first: cursor + 1, events }),
    shown: () => world.discord.messages.map(({ body }) => body.content),
    jobsSent: () => world.sockets.flatMap(({ down }) => down.delivered.flatMap(({ job }) => job?.kind ?? [])),
  };
}

test("the edge announces its capabilities, and the machine's name", () => {
  const { capabilities, machine } = attachedThread().socket.down.delivered[0];
  assert.deepEqual([capabilities, machine], [EDGE_CAPABILITIES, "laptop"]);
});

test("a job that the worker did not announce is not sent, and can be run after the worker's update", () => {
  let capabilities = WORKER_CAPABILITIES.filter((each) => each !== "job:diff");
  const { world, person, shown, jobsSent } = attachedThread(() => capabilities);
  // What was announced must outlast the Thread's memory.
  world.thread.hibernate();
  person.say({ job: { kind: "diff" } });
  const next = person.say();
  runUntilIdle(world);
  assert.ok(shown().some((text) => text.endsWith("⚠ Failed: this needs a newer worker: update tiller on laptop.")));
  assert.deepEqual(jobsSent(), []);
  assert.equal(world.machine.history().at(-1).content, next);

  capabilities = WORKER_CAPABILITIES;
  world.machine.evict();
  runUntilIdle(world);
  person.press("run", 0);
  runUntilIdle(world);
  assert.deepEqual(jobsSent(), ["diff"]);
});

test("a worker that announces nothing gets the first release's jobs", () => {
  const { world, person, jobsSent } = attachedThread(() => undefined);
  person.say({ job: { kind: "diff" } });
  runUntilIdle(world);
  assert.deepEqual(jobsSent(), ["diff"]);
});

test("an unknown event is acknowledged and skipped, and the next one takes effect", () => {
  const { world, socket, cursor, receiveEvents, shown } = attachedThread();
  receiveEvents({ kind: "added-later", size: 1 }, { kind: "warning", cause: "after it" });
  assert.deepEqual(
    socket.down.frames.map((frame) => [frame.type, frame.cursor]),
    [["ack", cursor + 2]],
  );
  runUntilIdle(world);
  assert.deepEqual([socket.isOpen, shown().at(-1)], [true, "-# ⚠ after it"]);
});

test("an unknown frame is ignored, but a known event with bad fields closes the socket", () => {
  const { socket, receive, receiveEvents } = attachedThread();
  receive({ type: "added-later" });
  assert.equal(socket.isOpen, true);
  receiveEvents({ kind: "warning", cause: 1 });
  assert.equal(socket.isOpen, false);
});

test("a job's result that the edge cannot read settles the job, and says to update the edge", () => {
  const { world, person, socket, receiveEvents, shown } = attachedThread();
  person.say({ job: { kind: "diff" } });
  const { id } = socket.down.frames.pop();
  receiveEvents(
    { kind: "upload", id, piece: 0, base64: "AA==" },
    { kind: "handled", id, report: { kind: "added-later" } },
  );
  runUntilIdle(world);
  assert.match(shown().at(-1), /update the edge/);
  assert.deepEqual([world.thread.rows("inbox"), world.thread.rows("files")], [[], []]);
});

test("a job that a newer edge stored fails by itself after a rollback, and the next message is read", () => {
  const { world, person, shown, jobsSent } = attachedThread();
  world.machine.evict();
  person.say({ job: { kind: "diff" } });
  const next = person.say();
  world.thread.rows("inbox")[0].job = { kind: "added-later", size: 1 };
  world.thread.crash();
  runUntilIdle(world);
  assert.ok(shown().some((text) => /⚠ Failed: a newer pi-tiller stored this command: update the edge/.test(text)));
  assert.deepEqual([jobsSent(), world.machine.history().at(-1).content], [[], next]);
});

test("a message from outside the chat is read once under its own key, and one with too long a key is refused", () => {
  const world = new World({ hasGateway: true });
  world.discord.threads.add((world.threadId = "9"));
  const receipt = { kind: "post", reply: null };
  const message = { kind: "prompt", author: { id: "1", name: "a hook" }, text: "m1", receipt };
  const send = (id) => world.thread.call((thread) => thread.receiveMessage("9", { ...message, id }));
  assert.throws(() => send("x".repeat(65)), /1 to 64 characters/);
  send("hook:build/7");
  send("hook:build/7");
  const { subscription } = world.thread.tables.get("cells").get("record");
  assert.equal(timeOf(subscription.since), world.now);
  runUntilIdle(world);
  assert.deepEqual(
    world.machine.history().flatMap(({ role, content }) => (role === "user" ? [content] : [])),
    ["m1"],
  );
});

const ASSIGNMENT = { machineId: "id", machine: "laptop", project: "app", users: [] };
const REQUEST = { queryName: "models", threadId: "9", typed: "" };

function queriesTo({ isConnected = true, capabilities }) {
  const sent = [];
  const queries = new Queries({
    sendFrame: (_machineId, frame) => sent.push(frame),
    isConnected: () => isConnected,
    capabilitiesOf: () => capabilities,
  });
  const reply = (machineId, json) =>
    queries.receiveFrame(machineId, parseFrame(machineFrameSchema, JSON.stringify(json)));
  return { sent, reply, send: () => queries.send(ASSIGNMENT, "1", REQUEST) };
}

for (const [what, machine, cause] of [
  ["is offline", { isConnected: false }, "laptop is offline."],
  ["did not announce it", { capabilities: ["query:thinking"] }, "this needs a newer worker: update tiller on laptop."],
]) {
  test(`a query is refused, and not sent, if the machine ${what}`, async () => {
    const { sent, send } = queriesTo(machine);
    assert.deepEqual([await send(), sent], [{ kind: "failed", cause }, []]);
  });
}

test("a query gets its own machine's result or error, and unknown frames are ignored", async () => {
  const { sent, reply, send } = queriesTo({});
  const outcomes = Promise.all([send(), send()]);
  reply("id", { type: "added-later", number: sent[0].number });
  reply("another machine", { type: "choices", number: sent[0].number, choices: ["wrong"] });
  reply("id", { type: "choices", number: sent[1].number, choices: [], error: "it broke" });
  reply("id", { type: "choices", number: sent[0].number, choices: ["right"] });
  assert.deepEqual(await outcomes, [
    { kind: "ok", result: ["right"] },
    { kind: "failed", cause: "it broke" },
  ]);
});

test("a first-release worker is not sent what it would misread, and an undo that it cannot do does not stop its run", () => {
  const { world, person, shown, jobsSent } = attachedThread(() => undefined);
  const added = Object.keys(JOBS).filter((name) => !supports(undefined, `job:${name}`));
  const input = { to: "", undone: "", onConflict: "ask", review: "1", file: 0, turn: "", command: "", question: "" };
  const read = person.say();
  for (const kind of added) person.say({ job: { kind, ...input, path: "", message: "", head: "" } });
  person.say({ more: { model: "x" } });
  runUntilIdle(world);
  assert.equal(shown().filter((text) => text.endsWith("update tiller on laptop.")).length, added.length + 1);
  assert.deepEqual(jobsSent(), []);
  assert.equal(world.machine.history().at(-1).content, read);
});

test("an undo before pi has read the last message only takes that message back", () => {
  const { world, person, shown, jobsSent } = attachedThread();
  world.machine.kill();
  world.machine.isOn = false;
  world.advanceTime(60_000);
  person.say();
  person.say({ kind: "queued", job: { kind: "undo", to: "", onConflict: "ask" } });
  world.machine.isOn = true;
  runUntilIdle(world);
  assert.ok(shown().some((text) => text.endsWith("Returned unread by Stop")));
  assert.deepEqual(jobsSent(), []);
});
