// A short run of the simulation of schedules and hooks.
import assert from "node:assert/strict";
import { test } from "node:test";
import { TRIGGER_SAFEGUARDS } from "../../simulation/faults.ts";
import { faultySource } from "../../simulation/plant.ts";
import { runOpening, runOverBudget, runTriggerSeeds, runYear } from "../../simulation/triggers.ts";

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

test("a delivery that was accepted before the budget ran out runs the next day", () => {
  assert.deepEqual(runOverBudget(), [["d1"], ["d1", "d2"]]);
});

test("every planted fault of schedules and hooks still applies to the source", () => {
  for (const name of Object.keys(TRIGGER_SAFEGUARDS)) assert.doesNotThrow(() => faultySource(name));
});
