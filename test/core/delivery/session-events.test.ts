// What a Thread does about capacity, names, the owner's questions and its own deletion, on the simulation's world.
import assert from "node:assert/strict";
import { test } from "node:test";
import { CRASH_LIMIT } from "../../../src/edge/conversation/recovery.ts";
import { runNextEvent } from "../../simulation/actions.ts";
import { Person } from "../../simulation/person.ts";
import { runUntilIdle } from "../../simulation/schedule.ts";
import { World } from "../../simulation/world.ts";

const MINUTE = 60_000;

function begin(how, { isFull = false } = {}) {
  const world = new World({ hasGateway: true });
  const person = new Person(world);
  world.machine.isFull = isFull;
  /** Runs all that can happen without the clock moving. */
  const settle = () => {
    while (runNextEvent(world, 9));
  };
  settle();
  person.begin(how);
  settle();
  return {
    world,
    person,
    settle,
    shown: (pattern) => world.discord.messages.filter(({ body }) => pattern.test(body.content)),
    sent: (type) => world.sockets.flatMap(({ down }) => down.delivered.filter((frame) => frame.type === type)),
    report(event) {
      world.machine.connection.session.inform(event);
      settle();
    },
    waitForRoom() {
      settle();
      world.machine.connection.session.markAtCapacity();
      settle();
    },
    restartWorker() {
      world.machine.kill();
      world.cutControl();
      world.machine.isOn = true;
    },
  };
}

test("a plain message that waits for room gets one notice, which closes when the wait ends", () => {
  const { world, person, shown, waitForRoom } = begin("by mention", { isFull: true });
  waitForRoom();
  person.write();
  person.say();
  waitForRoom();
  assert.equal(shown(/^-# Waiting for room: \*\*laptop\*\* .*TILLER_MAX_SESSIONS/).length, 1);
  assert.equal(shown(/> m3\n-# ⏳ Waiting for room/).length, 1);
  world.machine.isFull = false;
  runUntilIdle(world);
  assert.deepEqual([shown(/Waiting/).length, shown(/^-# Waited for room/).length], [0, 1]);
  assert.equal(world.machine.history().length, 3);
});

test("restarts of the worker do not count against a message that only waited for room", () => {
  const { world, shown, sent, settle, waitForRoom, restartWorker } = begin("in a thread", { isFull: true });
  for (let restarts = 0; restarts <= CRASH_LIMIT; restarts++) {
    waitForRoom();
    restartWorker();
  }
  settle();
  assert.equal(shown(/⏳ Waiting for pi to start/).length, 1);
  world.machine.isFull = false;
  runUntilIdle(world);
  assert.deepEqual(new Set(sent("submit").map(({ isRetry }) => isRetry)), new Set([false]));
  assert.deepEqual([shown(/✓ Read by pi/).length, shown(/stopped|stopping/).length], [1, 0]);
});

test("a message whose wait for room may have ended behind a silent socket is a retry", () => {
  const { world, sent, waitForRoom } = begin("in a thread", { isFull: true });
  waitForRoom();
  world.machine.socket.up.break(world.now);
  world.machine.kill();
  runUntilIdle(world);
  Object.assign(world.machine, { isOn: true, isFull: false });
  runUntilIdle(world);
  assert.equal(sent("submit").at(-1).isRetry, true);
});

test("a rename that is rate-limited holds up no post, outlasts a restart, and only the latest name counts", () => {
  const { world, person, shown, report, settle } = begin("by command");
  const serve = world.discord.serve.bind(world.discord);
  const until = world.now + 10 * MINUTE;
  let limited = 0;
  world.discord.serve = (request) =>
    request.kind === "rename-thread" && world.discord.renames.length === 2 && world.now < until && ++limited
      ? { kind: "limited", pauseMs: until - world.now, isGlobal: false }
      : serve(request);
  for (const name of ["one", "one", " ", "two", "three", `four\n${"x".repeat(200)}`])
    report({ kind: "session-name", name });
  person.write();
  settle();
  assert.deepEqual([shown(/^a\d$/).length, world.discord.renames], [2, ["one", "two"]]);
  world.thread.crash();
  runUntilIdle(world);
  assert.deepEqual([limited, world.discord.renames.slice(2)], [1, [`four ${"x".repeat(94)}…`]]);
  assert.equal(world.thread.alarm, null);
});

test("a rename that is refused is reported once, and the thread goes on", () => {
  const { world, person, shown, report, settle } = begin("by command");
  const serve = world.discord.serve.bind(world.discord);
  world.discord.serve = (request) =>
    request.kind === "rename-thread" ? { kind: "refused", status: 403, code: 50013, message: "" } : serve(request);
  for (const name of ["one", "two"]) report({ kind: "session-name", name });
  person.write();
  settle();
  assert.deepEqual([shown(/Manage Threads/).length, shown(/^a\d$/).length], [1, 2]);
});

test("a conversation that is in no channel, as a DM is, is not renamed", () => {
  const { world, report } = begin("in a thread");
  report({ kind: "session-name", name: "one" });
  assert.deepEqual(world.discord.renames, []);
});

for (const question of [
  { kind: "host", host: "example.test" },
  { kind: "extension-tool", tool: "subagent", detail: "{}" },
]) {
  test(`only the owner can allow a question of the kind ${question.kind}, by button or by reply, and anyone can deny it`, () => {
    const { world, settle, shown, sent, report } = begin("in a thread");
    report({ kind: "asked", dialog: 1, question });
    const [{ body }] = shown(/Only the bot's owner can allow it/);
    assert.deepEqual(
      body.buttons.map(({ label }) => label),
      ["Allow once", "Allow for this project", "Deny"],
    );
    const dialogId = body.buttons[0].target;
    const friend = { id: "42", name: "friend" };
    const call = (use) => world.thread.call(use).value.body?.content;
    const perform = (action) =>
      call((thread) =>
        thread.performAction("9", { id: world.discord.newId(), person: friend, isOwner: false }, action),
      );
    const decide = (button) => perform({ kind: "decide", dialogId, decision: { button, text: "" } });
    // With no socket the reply waits. Otherwise it would start a run, because this question holds nothing up.
    world.machine.disconnect();
    while (world.sockets.at(-1).up.frames.length > 0) runNextEvent(world, 9);
    const receipt = { kind: "post", reply: null };
    call((thread) => thread.receiveMessage("9", { id: "yes", kind: "prompt", author: friend, text: "yes", receipt }));
    const byReply = perform({ kind: "use-as-answer", dialogId, editedAt: 0, messageId: "yes" });
    for (const refusal of [decide("once"), decide("always"), byReply]) assert.match(refusal, /^Only the bot's owner/);
    decide("deny");
    settle();
    assert.deepEqual(new Set(sent("decision").map(({ decision }) => decision.button)), new Set(["deny"]));
  });
}

test("a deleted thread's session is cleared once its worker is back on the socket", () => {
  const { world, sent, settle } = begin("in a thread");
  world.thread.crash();
  world.thread.call((thread) => thread.threadDeleted(world.threadId));
  runUntilIdle(world);
  settle();
  assert.deepEqual([sent("stop").map(({ mode }) => mode), world.machine.process], [["clear"], null]);
  assert.ok(world.isErased);
});

test("deleting a thread that no worker is attached to wakes none", () => {
  const { world } = begin("in a thread");
  world.machine.evict();
  runUntilIdle(world);
  world.thread.call((thread) => thread.threadDeleted(world.threadId));
  runUntilIdle(world);
  assert.deepEqual([world.sockets.length, world.machine.connection, world.thread.alarm], [1, null, null]);
  assert.ok(world.isErased);
});
