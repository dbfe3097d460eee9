// stored-faults.test.ts shows that the checker catches each fault in a stored schedule. This shows that the generator
// finds such schedules by itself, and that the tests on real pi catch the faults in the steering rule.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { execaNode } from "execa";
import { SAFEGUARDS_BY_KIND, TRIGGER_SAFEGUARDS } from "./faults.ts";

const OPTIONS = { nodeOptions: [], reject: false };

for (const [kind, faults] of Object.entries(SAFEGUARDS_BY_KIND))
  for (const fault of Object.keys(faults)) {
    test(`generated schedules catch ${fault}`, async () => {
      const args = [`--kind=${kind}`, "--schedules=20000", "--threads=1", `--fault=${fault}`];
      const { failed, stdout } = await execaNode(join(import.meta.dirname, "main.ts"), args, OPTIONS);
      assert.ok(failed);
      assert.match(stdout, /^Seed \d+, shrunk to \d+ actions:\n[^]*\nVIOLATION: (?!\w*Error)/);
    });
  }

for (const fault of Object.keys(TRIGGER_SAFEGUARDS)) {
  test(`virtual years catch ${fault}`, async () => {
    const args = ["--kind=years", "--schedules=10", "--threads=1", `--fault=${fault}`];
    const { stdout } = await execaNode(join(import.meta.dirname, "main.ts"), args, OPTIONS);
    assert.match(stdout, /^Seed \d+ of runYear:\nVIOLATION: (?!\w*Error)/);
  });
}

for (const [fault, file, name] of [
  ["the narrow flag", "delivery/steering.test.ts", "in the gap of a warm session"],
  ["evicting on the narrow flag", "sessions/eviction.slow.ts", "a session in the gap is never evicted"],
]) {
  test(`on real pi, ${fault} fails "${name}"`, async () => {
    const { failed, stdout } = await execaNode(join(import.meta.dirname, "..", "core", file), {
      ...OPTIONS,
      nodeOptions: ["--test", "--test-reporter=tap", `--test-name-pattern=${name}`],
      env: {
        NODE_TEST_CONTEXT: undefined,
        NODE_OPTIONS: `--import=${import.meta.resolve("./plant.ts")}`,
        PLANTED_FAULT: fault,
      },
    });
    assert.ok(failed);
    assert.match(stdout, new RegExp(`not ok \\d+ - ${name}[^]*ERR_ASSERTION`));
  });
}
