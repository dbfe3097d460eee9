// What a Thread does with frames and messages that it cannot use, and with an undo that comes early.
import assert from "node:assert/strict";
import { test } from "node:test";
import { timeOf } from "../../../src/edge/discord/api/message.ts";
import { parseFrame, workerFrameSchema } from "../../../src/protocol/frames.ts";
import { Person } from "../../simulation/person.ts";
import { runUntilIdle } from "../../simulation/schedule.ts";
import { World } from "../../simulation/world.ts";

/** A thread whose first message has been answered. */
function attachedThread() {
  const world = new World();
  const person = new Person(world);
  person.begin("in a thread");
  runUntilIdle(world);
  const { socket } = world.machine;
  const { stream } = socket.up.delivered[0];
  const { cursor } = socket.down.delivered.findLast(({ type }) => type === "ack");
  const receive = (json) => world.toThread(socket, parseFrame(workerFrameSchema, JSON.stringify(json)));
  return {
    world,
    person,
    socket,
    receive,
    receiveEvents: (...events) => receive({ type: "events", stream, first: cursor + 1, events }),
    shown: () => world.discord.messages.map(({ body }) => body.content),
    jobsSent: () => world.sockets.flatMap(({ down }) => down.delivered.flatMap(({ job }) => job?.kind ?? [])),
  };
}

for (const [what, send] of [
  ["an unknown frame", ({ receive }) => receive({ type: "hologram" })],
  ["an unknown event", ({ receiveEvents }) => receiveEvents({ kind: "hologram" })],
  ["an event with a bad field", ({ receiveEvents }) => receiveEvents({ kind: "warning", cause: 1 })],
]) {
  test(`${what} closes the socket, and is not acknowledged`, () => {
    const thread = attachedThread();
    send(thread);
    assert.equal(thread.socket.isOpen, false);
    assert.ok(!thread.socket.down.frames.some(({ type }) => type === "ack"));
  });
}

test("a job's result that the edge cannot read settles the job, and says so", () => {
  const { world, person, socket, receiveEvents, shown } = attachedThread();
  person.say({ job: { kind: "diff" } });
  const { id } = socket.down.frames.pop();
  receiveEvents(
    { kind: "upload", id, piece: 0, base64: "AA==" },
    { kind: "handled", id, result: { kind: "hologram" } },
  );
  runUntilIdle(world);
  assert.match(shown().at(-1), /a result that cannot be shown/);
  assert.deepEqual([world.thread.rows("inbox"), world.thread.rows("files")], [[], []]);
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
