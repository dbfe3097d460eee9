// Each stored schedule passes on the real source, and has a violation once its fault is planted.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { execaNode } from "execa";
import { FAULTS, REGRESSIONS, SAFEGUARDS_BY_KIND, TRIGGER_SAFEGUARDS } from "./faults.ts";
import { faultySource } from "./plant.ts";
import { traceOf } from "./schedule.ts";
import { storedSchedules } from "./stored-schedules.ts";

const schedules = storedSchedules();

test("every planted fault still applies to the source", () => {
  for (const name of Object.keys(FAULTS).filter((each) => !(each in TRIGGER_SAFEGUARDS)))
    assert.doesNotThrow(() => faultySource(name));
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

const stored = [...Object.entries(SAFEGUARDS_BY_KIND), ["messages", REGRESSIONS]];
for (const [kind, fault] of stored.flatMap(([each, faults]) => Object.keys(faults).map((name) => [each, name]))) {
  test(`a stored schedule catches ${fault}`, async () => {
    const fix = `Store a new one with: npm run simulate -- --kind ${kind} --fault ${JSON.stringify(fault)} --save`;
    assert.ok(schedules[fault], `There is no schedule for this fault. ${fix}`);
    const { stdout } = await execaNode(join(import.meta.dirname, "replay.ts"), [fault], { nodeOptions: [] });
    // An error other than a violation would only show that the fault broke the code.
    assert.match(stdout, /\nVIOLATION: (?!\w*Error)/, `The schedule no longer catches this fault. ${fix}`);
  });
}
