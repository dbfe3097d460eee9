// A longer run than that of folders.test.ts, which also reaches Redo.
import assert from "node:assert/strict";
import { test } from "node:test";
import { runSeed } from "./sequence.ts";

const SEQUENCES = 12;

test(`${SEQUENCES} generated sequences on real git have no violation`, async () => {
  const checked = new Set();
  for (let seed = 1; seed <= SEQUENCES; seed++) {
    const { counts, trace } = await runSeed(seed, { mayUseSandbox: false });
    assert.equal(trace, undefined, `Seed ${seed}:\n${trace}`);
    for (const name of Object.keys(counts)) checked.add(name);
  }
  for (const name of ["Commit: ✓ Committed", "Undo: ✓ Done", "checked: a redo reverses its undo"])
    assert.ok(checked.has(name), name);
});
