// Stories of schedules and hooks that need a clock, on the simulation's world.
import assert from "node:assert/strict";
import { test } from "node:test";
import { FeatureRegistry } from "../../../src/edge/discord/registry.ts";
import * as featureList from "../../../src/features/edge.ts";
import { HOUR, MINUTE } from "../../../src/features/schedules/time/zones.ts";
import { runNextEvent } from "../../simulation/actions.ts";
import { Person } from "../../simulation/person.ts";
import { runUntilIdle } from "../../simulation/schedule.ts";
import { TriggerOwner } from "../../simulation/triggers.ts";
import { World } from "../../simulation/world.ts";

function begin() {
  const world = new World({});
  const person = new Person(world);
  person.begin("in a thread");
  runUntilIdle(world, person);
  return {
    world,
    person,
    owner: new TriggerOwner(world, true),
    warnings: () => world.discord.messages.map(({ body }) => body).filter(({ content }) => /held up/.test(content)),
    runFor(milliseconds) {
      const until = world.now + milliseconds;
      runUntilIdle(world, null, until);
      world.advanceTime(until - world.now);
    },
    /** The next run begins, and its request to the model cannot end until the returned function is called. */
    hang() {
      world.hub.call((hub) => hub.alarm());
      while (!world.machine.pi?.waits.has("model")) assert.ok(runNextEvent(world, 9));
      const { waits } = world.machine.pi;
      const answer = waits.get("model");
      waits.delete("model");
      return () => waits.set("model", answer);
    },
  };
}

test("a run that makes a slot be skipped pings its author once, and when it has ended the slots run again", () => {
  const { world, owner, warnings, runFor, hang } = begin();
  owner.addSchedule({ when: "every 2m" }, "UTC");
  world.advanceTime(2 * MINUTE);
  const release = hang();
  runFor(MINUTE);
  assert.deepEqual(warnings(), []);
  runFor(2 * MINUTE);
  assert.match(warnings()[0].content, /has not ended in time for the next slot/);
  runFor(HOUR);
  assert.deepEqual(
    warnings().map(({ ping }) => ping),
    ["1"],
  );
  release();
  runFor(2 * MINUTE);
  assert.equal(world.hub.rows("triggers")[0].history.at(-1).kind, "done");
});

for (const [name, start] of [
  ["a schedule that runs once", (owner) => owner.addSchedule({ when: "in 1m" }, "UTC")],
  ["a hook", (owner) => (owner.addHook(), owner.deliver(false))],
]) {
  test(`the run of ${name} pings its author after ten minutes in one step, across a restart`, () => {
    const { world, owner, warnings, runFor, hang } = begin();
    start(owner);
    world.advanceTime(MINUTE);
    hang();
    runFor(9 * MINUTE);
    assert.deepEqual(warnings(), []);
    world.thread.crash();
    runFor(HOUR);
    assert.deepEqual(
      warnings().map(({ ping }) => ping),
      ["1"],
    );
  });
}

for (const [removed, kept] of [
  ["schedule", "hook"],
  ["hook", "schedule"],
]) {
  test(`an edge without ${removed}s leaves their rows alone, and still runs a ${kept} and a person's message`, () => {
    const { world, person, owner, runFor } = begin();
    owner.addSchedule({ when: "every 2m" }, "UTC");
    owner.addHook();
    world.advanceTime(2 * MINUTE);
    // Each now has a run that the Thread has yet to get.
    owner.deliver(false);
    const rowsOfRemoved = () => world.hub.rows("triggers").filter(({ kind }) => kind === removed);
    const before = structuredClone(rowsOfRemoved());
    world.features = new FeatureRegistry(
      Object.fromEntries(Object.entries(featureList).filter(([name]) => name !== `${removed}s`)),
    );
    for (const object of [world.hub, world.thread]) object.crash();
    const said = person.say();
    runFor(MINUTE);
    assert.ok(world.machine.history().some(({ content }) => content === said));
    assert.equal(
      world.hub
        .rows("triggers")
        .find(({ kind }) => kind === kept)
        .history.at(-1).kind,
      "done",
    );
    assert.deepEqual(rowsOfRemoved(), before);
  });
}

test("a person's own long run is not reported", () => {
  const { person, warnings, runFor, hang } = begin();
  person.say();
  hang();
  runFor(HOUR);
  assert.deepEqual(warnings(), []);
});
