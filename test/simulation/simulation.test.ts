import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { PLANTED } from "./planted-faults.ts";
import { playSeeds } from "./schedule.ts";

const SCHEDULES = 3_000;

function withFault(fault, args) {
  const plant = `--import=${import.meta.resolve("./planted-faults.ts")}`;
  const env = { ...process.env, NODE_TEST_CONTEXT: undefined, NODE_OPTIONS: plant, PLANTED_FAULT: fault };
  return new Promise((resolve) =>
    execFile(process.execPath, args, { env }, (error, stdout) => resolve({ failed: error !== null, stdout })),
  );
}

test(`${SCHEDULES} schedules break no promise, and end messages in every way`, () => {
  const { story, endings } = playSeeds(1, SCHEDULES);
  assert.equal(story, null);
  assert.deepEqual(Object.keys(endings).sort(), [
    "Discarded",
    "Failed",
    "Handled",
    "Read",
    "Returned",
    "Sent again",
    "Withdrawn",
  ]);
});

for (const [seed, what] of [
  [504_049, "a run that begins as a draining worker is let go is reported"],
  [531_200, "a drain ends after a failed run"],
  [544_867, "a machine that comes and goes at once leaves no notice saying that it is awaited"],
  [336_512, "the deletion of a mention reaches its Thread, though the answer to its delivery was lost"],
  [18_730, "a deletion does not pass its message when the Gateway dies under the delivery"],
]) {
  test(what, () => assert.equal(playSeeds(seed, 1).story, null));
}

const EVICTION = "evicting on the narrow flag";

for (const fault of Object.keys(PLANTED).filter((name) => name !== EVICTION)) {
  test(`the checker catches ${fault}`, async () => {
    const { failed, stdout } = await withFault(fault, [
      join(import.meta.dirname, "main.ts"),
      "--schedules=20000",
      "--threads=1",
    ]);
    assert.ok(failed);
    assert.match(stdout, /^Seed \d+, shrunk to \d+ actions:\n[^]*\nVIOLATION: (?!\w*Error)/);
  });
}

for (const [fault, file, name] of [
  ["the narrow flag", "steering", "in the gap of a warm session"],
  [EVICTION, "eviction", "a session in the gap is never evicted"],
]) {
  test(`on real pi, ${fault} fails "${name}"`, async () => {
    const path = join(import.meta.dirname, "..", "e2e", `${file}.test.ts`);
    const { failed, stdout } = await withFault(fault, [
      "--test",
      "--test-reporter=tap",
      `--test-name-pattern=${name}`,
      path,
    ]);
    assert.ok(failed);
    assert.match(stdout, new RegExp(`not ok \\d+ - ${name}[^]*ERR_ASSERTION`));
  });
}
