import assert from "node:assert/strict";
import { test } from "node:test";
import { Engine, NEVER } from "../../../src/edge/runtime/engine.ts";

test("an alarm is set for a whole millisecond that is neither early nor already past", () => {
  for (const [dueAt, expected] of [
    [2_000, 2_000],
    [2_000.2, 2_001],
    [1_000.2, 1_001],
    [1_000, 1_001],
    [0, 1_001],
    [NEVER, null],
  ]) {
    const alarms = [];
    const store = { read: () => undefined, readAll: () => [], commit() {} };
    new Engine({ store, now: () => 1_000, setAlarm: (at) => alarms.push(at) }, () => dueAt).alarm();
    assert.deepEqual(alarms, [expected], String(dueAt));
  }
});
