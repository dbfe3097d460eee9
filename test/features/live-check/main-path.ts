import assert from "node:assert/strict";
import { test } from "node:test";
import { system } from "../system.ts";
import { assertCleanedUp, runCheck } from "./harness.ts";

test("tiller doctor --live confirms every assumption, and cleans up", async () => {
  const result = await runCheck(system);
  assert.deepEqual([result.ok, result.failed, result.skipped], [true, {}, []]);
  assertCleanedUp(result);
});
