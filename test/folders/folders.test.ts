import assert from "node:assert/strict";
import { test } from "node:test";
import { faultySource } from "../simulation/plant.ts";
import { FOLDER_FAULTS } from "./faults.ts";
import { runSeed } from "./sequence.ts";

test("a short run of generated sequences on real git has no violation", async () => {
  const checked = new Set();
  for (const seed of [1, 2]) {
    const { counts, trace } = await runSeed(seed, { mayUseSandbox: false });
    assert.equal(trace, undefined, `Seed ${seed}:\n${trace}`);
    for (const name of Object.keys(counts)) checked.add(name);
  }
  for (const name of ["Commit: ✓ Committed", "Undo: ✓ Done"]) assert.ok(checked.has(name), name);
});

test("every planted fault still applies to the source", () => {
  for (const name of Object.keys(FOLDER_FAULTS)) assert.doesNotThrow(() => faultySource(name, FOLDER_FAULTS));
});
