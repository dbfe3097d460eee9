import assert from "node:assert/strict";
import { test } from "node:test";
import { runSeeds } from "./schedule.ts";

const SCHEDULES = 1_500;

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
