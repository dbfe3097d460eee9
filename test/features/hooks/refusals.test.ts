// How often a hook's refusals are stored.
import assert from "node:assert/strict";
import { test } from "node:test";
import { withRefusal } from "../../../src/features/hooks/edge/refusals.ts";

const DAY = 24 * 60 * 60_000;

test("a refused request every second for a day is written 33 times", () => {
  let [refusals, writes] = [[], 0];
  for (let at = 0; at < DAY; at += 1_000) {
    const changed = withRefusal(refusals, { reason: "unsigned", at, event: "" });
    if (changed) [refusals, writes] = [changed, writes + 1];
  }
  assert.equal(writes, 33);
  assert.equal(withRefusal(refusals, { reason: "filter", at: DAY - 1, event: "push" })?.length, 2);
});
