// Stories that need a clock or a crash at one exact step, on the simulation's world.
import assert from "node:assert/strict";
import { test } from "node:test";
import { RESENDABLE_KEPT, UNREAD_LIMIT } from "../../../src/edge/conversation/inbox.ts";
import { silenceNoticedAt } from "../../../src/edge/conversation/next-submission.ts";
import { runNextEvent } from "../../simulation/actions.ts";
import { Person } from "../../simulation/person.ts";
import { runUntilIdle } from "../../simulation/schedule.ts";
import { World } from "../../simulation/world.ts";

const [MINUTE, HOUR] = [60_000, 3_600_000];

function begin({ isOn = true, hasGateway = false } = {}) {
  const world = new World({ hasGateway });
  const person = new Person(world);
  world.machine.isOn = isOn;
  const first = person.begin("in a thread");
  const shown = () => world.discord.messages.map(({ body }) => body.content);
  return {
    world,
    person,
    first,
    shown,
    status: (id) =>
      shown()
        .findLast((content) => content.includes(`> ${id}\n`))
        .split("-# ")[1],
    read: () => world.machine.history().map(({ content }) => content),
    /** Everything happens, except that the model does not answer. */
    untilAsked() {
      while (!world.machine.pi?.waits.has("model")) assert.ok(runNextEvent(world, 9));
      const { waits } = world.machine.pi;
      const answer = waits.get("model");
      waits.delete("model");
      while (runNextEvent(world, 9));
      return () => waits.set("model", answer);
    },
  };
}

test("a message that waited over a day asks before it runs", () => {
  const { world, person, first, status, read } = begin({ isOn: false });
  runUntilIdle(world);
  assert.equal(world.thread.alarm, null);
  world.advanceTime(23 * HOUR);
  const later = person.say();
  world.advanceTime(2 * HOUR);
  world.machine.isOn = true;
  runUntilIdle(world);
  assert.match(status(first), /waited over a day/);
  assert.deepEqual(read(), [later]);
  person.press("run", 0);
  runUntilIdle(world);
  assert.equal(read().length, 2);
});

test("past the limit on waiting messages, one is refused at once", () => {
  const { world, person, read, status } = begin({ isOn: false });
  for (let count = 1; count < UNREAD_LIMIT; count++) person.say();
  assert.match(status(person.say()), /Failed: 50 messages were already waiting/);
  world.machine.isOn = true;
  runUntilIdle(world);
  assert.equal(read().length, UNREAD_LIMIT);
});

test("an id that was seen by an object that died before storing is not taken for a repeat", () => {
  const { world, person, first, read } = begin();
  runUntilIdle(world);
  world.thread.crashAt = "before";
  const second = person.say({ tries: 2 });
  runUntilIdle(world);
  assert.deepEqual(read(), [first, second]);
});

test("a run of an hour outlasts its interaction's token, and its steer's receipt is still edited in place", () => {
  const { world, person, shown, status, untilAsked } = begin();
  const answer = untilAsked();
  const steer = person.say();
  for (let minute = 0; minute < 60; minute++) {
    while (runNextEvent(world, 9));
    world.advanceTime(MINUTE);
  }
  answer();
  runUntilIdle(world);
  assert.equal(status(steer), "✓ Read by pi");
  assert.deepEqual(
    shown().map((content) => content.split("\n")[0]),
    ["**you**", "**Done** in 1 h 0 min", "**you**", "a0", "a1"],
  );
});

test("a silent socket is found within a minute, and the progress message says so", () => {
  const { world, shown, untilAsked } = begin();
  untilAsked();
  const brokenAt = world.now;
  world.machine.socket.up.break(brokenAt);
  world.machine.socket = null;
  world.machine.kill();
  runUntilIdle(world);
  assert.ok(shown().some((content) => content.startsWith("**Out of touch** with **laptop**")));
  assert.ok(world.now - brokenAt <= MINUTE);
});

test("a run that was cut off over a day ago is not woken", () => {
  const { world, first, shown, read, untilAsked } = begin();
  untilAsked();
  world.machine.kill();
  runUntilIdle(world);
  world.advanceTime(25 * HOUR);
  world.machine.isOn = true;
  runUntilIdle(world);
  assert.match(shown().at(-1), /over a day ago/);
  assert.deepEqual(read(), [first]);
});

test("storage does not grow with a thread's life", () => {
  const { world, person } = begin();
  const rows = () => [...world.thread.tables.values()].reduce((sum, table) => sum + table.size, 0);
  const live = (turns, isStopped) => {
    for (let turn = 0; turn < turns; turn++) {
      person.say();
      if (isStopped) person.perform({ kind: "stop", runId: null });
      runUntilIdle(world);
      world.advanceTime(HOUR);
    }
    return rows();
  };
  assert.equal(live(3, false), live(100, false));
  assert.equal(live(RESENDABLE_KEPT + 1, true), live(50, true));
});

test("a run is not woken after a month in which edge and worker were both off", () => {
  const { world, first, read, untilAsked } = begin();
  untilAsked();
  world.machine.kill();
  world.thread.crash();
  world.advanceTime(30 * 24 * HOUR);
  world.machine.isOn = true;
  runUntilIdle(world);
  assert.deepEqual(read(), [first]);
});

test("a message that grew old in a dead socket asks before it runs", () => {
  const { world, person, first, status, read } = begin();
  runUntilIdle(world);
  world.machine.socket.down.break(world.now);
  const late = person.say();
  world.advanceTime(72 * HOUR);
  runUntilIdle(world);
  assert.match(status(late), /waited over a day/);
  assert.deepEqual(read(), [first]);
});

test("Interrupt and send that comes just after pi read the message still gets it answered", () => {
  const { world, person, shown, untilAsked } = begin();
  const answer = untilAsked();
  person.say();
  while (runNextEvent(world, 9));
  answer();
  for (const wait of ["model", "reading"]) world.machine.pi.release(wait, "answer");
  person.press("interrupt", 0);
  world.toWorker(world.machine.socket.down.frames.shift());
  runUntilIdle(world);
  assert.ok(shown().some((content) => content.startsWith("**Stopped")));
  assert.equal(shown().at(-1), "a1");
});

test("a thread whose worker has reconnected still leaves the pool", () => {
  const { world } = begin();
  runUntilIdle(world);
  world.cutControl();
  for (let evictions = 0; evictions < 2; evictions++) {
    runUntilIdle(world);
    world.machine.evict();
  }
  runUntilIdle(world);
  assert.equal(world.machine.connection, null);
});

test("a receipt that Discord refuses is tried once, and its stand-in keeps the status", () => {
  const { world, person, shown } = begin({ isOn: false });
  runUntilIdle(world);
  const serve = world.discord.serve.bind(world.discord);
  let refusals = 0;
  world.discord.serve = (request) => {
    if (!request.body?.content.includes("> m2")) return serve(request);
    if (request.kind === "create") refusals++;
    return { kind: "refused", status: 400, code: 200000, message: "Blocked" };
  };
  person.say();
  runUntilIdle(world);
  assert.equal(refusals, 1);
  assert.equal(shown().at(-1), "Discord refused a message here (Blocked).\n-# ⏳ Waiting for **laptop** to connect");
});

test("a plain message that waited long is fetched again, so a change that no event told still counts", () => {
  const { world, person, first, read } = begin({ isOn: false, hasGateway: true });
  runUntilIdle(world);
  person.write();
  person.write();
  runUntilIdle(world);
  const [edited, deleted] = person.sent.slice(-2).map(({ plain }) => plain);
  edited.json = { ...edited.json, content: "edited unheard", edited_timestamp: new Date(world.now + 1).toISOString() };
  world.discord.messages.splice(world.discord.messages.indexOf(deleted), 1);
  world.advanceTime(11 * MINUTE);
  world.machine.isOn = true;
  runUntilIdle(world);
  assert.deepEqual(read(), [first, "edited unheard"]);
});

test("messages that Stop returns are posted in the order in which they were written", () => {
  const { world, person, untilAsked } = begin();
  const releaseModel = untilAsked();
  // Only the first is submitted before the Stop, so only that one waits for the worker's answer.
  const ids = ["one", "two", "three"].map((text) => {
    const { id } = world.discord.add(world.threadId, { content: text });
    const receipt = { kind: "reaction", channelId: world.threadId, sentAt: world.now, editedAt: 0 };
    person.perform({ kind: "send", message: { id, kind: "prompt", author: { id: "1", name: "you" }, text, receipt } });
    return id;
  });
  person.perform({ kind: "stop", runId: null });
  releaseModel();
  runUntilIdle(world);
  const returned = world.discord.messages.filter(({ body }) => body.content.includes("Returned unread"));
  assert.deepEqual(
    returned.map(({ body }) => body.buttons[0].target),
    ids,
  );
});

test("a base is refused behind an earlier message, and Run then sends the text without it", () => {
  const { world, person, first, status, read } = begin({ isOn: false });
  const late = person.say({ more: { base: "main" } });
  runUntilIdle(world);
  assert.match(status(late), /base only chooses where a new thread starts/);
  person.press("run", 0);
  world.machine.isOn = true;
  runUntilIdle(world);
  assert.deepEqual([read()[0], read().length], [first, 2]);
});

test("a machine's silence counts from when a message was sent to it, however long that was held before", () => {
  const held = { receivedAt: 0, state: { kind: "submitted", taken: false, at: MINUTE } };
  const noticedAt = (lastSeenAt) => silenceNoticedAt({ lastSeenAt: () => lastSeenAt }, [held]);
  assert.deepEqual([noticedAt(MINUTE - 1), noticedAt(MINUTE + 1)], [MINUTE + 10_000, Infinity]);
});
