import assert from "node:assert/strict";
import { test } from "node:test";
import { runSeeds } from "./schedule.ts";

const SCHEDULES = 1_100;

test(`${SCHEDULES} schedules have no violation, and end messages in every way`, () => {
  const { failure, outcomes } = runSeeds(1, SCHEDULES);
  assert.equal(failure?.trace, undefined);
  assert.deepEqual(Object.keys(outcomes).sort(), [
    "Discarded",
    "Done",
    "Failed",
    "Fix",
    "Handled",
    "Pushed",
    "Read",
    "Returned",
    "Sent again",
    "Stopped",
    "Withdrawn",
  ]);
});

for (const [kind, count, expected] of [
  ["moves", 80, ["Moved", "Not moved", "Read"]],
  ["children", 40, ["Child done", "Child failed", "Child stopped", "Read"]],
]) {
  test(`${count} schedules with ${kind} have no violation`, () => {
    const { failure, outcomes } = runSeeds(1, count, kind);
    assert.equal(failure?.trace, undefined);
    assert.deepEqual(
      expected.filter((outcome) => !outcomes[outcome]),
      [],
    );
  });
}
