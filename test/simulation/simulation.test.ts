import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { execaNode } from "execa";
import { FAULTS, REGRESSIONS, SAFEGUARDS } from "./faults.ts";
import { faultySource } from "./plant.ts";
import { runSeeds, traceOf } from "./schedule.ts";
import { storedSchedules } from "./stored-schedules.ts";
import { runOpening, runOverBudget, runTriggerSeeds, runYear } from "./triggers.ts";

const SCHEDULES = 1_500;
const schedules = storedSchedules();

test(`${SCHEDULES} schedules have no violation, and end messages in every way`, () => {
  const { failure, outcomes } = runSeeds(1, SCHEDULES);
  assert.equal(failure?.trace, undefined);
  assert.deepEqual(Object.keys(outcomes).sort(), [
    "Discarded",
    "Done",
    "Failed",
    "Handled",
    "Read",
    "Returned",
    "Sent again",
    "Stopped",
    "Withdrawn",
  ]);
});

test("in a virtual year, every slot and delivery ran once or was skipped with a reason", () => {
  const { failure, outcomes } = runTriggerSeeds(runYear, 1, 1);
  assert.equal(failure?.trace, undefined);
  const skips = ["merged", "offline", "paused"].map((reason) => `skipped (${reason})`);
  for (const outcome of ["done", "failed", "stopped", ...skips]) assert.ok(outcomes[outcome] > 0, outcome);
});

test("under faults, a slot or a delivery in a channel opens one thread", () => {
  const { failure, outcomes } = runTriggerSeeds(runOpening, 1, 100);
  assert.equal(failure?.trace, undefined);
  assert.ok(outcomes.done > 50);
});

test("every planted fault still applies to the source", () => {
  for (const name of Object.keys(FAULTS)) assert.doesNotThrow(() => faultySource(name));
});

test("a fault whose code is gone, or is there twice, is refused by name", () => {
  const file = "src/protocol/steering.ts";
  const faults = {
    gone: [file, "return never;", ""],
    twice: [file, "export function", ""],
    moved: ["src/no.ts", "", ""],
  };
  assert.throws(() => faultySource("gone", faults), /"gone" no longer applies: .* 0 times/);
  assert.throws(() => faultySource("twice", faults), /"twice" no longer applies: .* 3 times/);
  assert.throws(() => faultySource("moved", faults), /ENOENT.*no\.ts/);
});

for (const [name, schedule] of Object.entries(schedules)) {
  test(`the stored schedule for "${name}" has no violation`, () => assert.equal(traceOf(schedule), null));
}

for (const fault of Object.keys({ ...SAFEGUARDS, ...REGRESSIONS })) {
  test(`a stored schedule catches ${fault}`, async () => {
    const fix = `Store a new one with: npm run simulate -- --fault ${JSON.stringify(fault)} --save`;
    assert.ok(schedules[fault], `There is no schedule for this fault. ${fix}`);
    const { stdout } = await execaNode(join(import.meta.dirname, "replay.ts"), [fault], { nodeOptions: [] });
    // An error other than a violation would only show that the fault broke the code.
    assert.match(stdout, /\nVIOLATION: (?!\w*Error)/, `The schedule no longer catches this fault. ${fix}`);
  });
}

test("a delivery that was accepted before the budget ran out runs the next day", () => {
  assert.deepEqual(runOverBudget(), [["d1"], ["d1", "d2"]]);
});
