import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as nextTurn } from "node:timers/promises";
import { StoredAlarm } from "../../../src/edge/runtime/alarm.ts";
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

test("a call in flight relies on an alarm that is near, and sets its own otherwise", () => {
  for (const [earlier, expected] of [
    [40_000, [40_000]],
    [60_000, [60_000, 15_000]],
    [NEVER, [null, 15_000]],
  ]) {
    const alarms = [];
    const store = { read: () => undefined, readAll: () => [], commit() {} };
    let isCalling = false;
    const platform = { store, now: () => 0, setAlarm: (at) => alarms.push(at) };
    const engine = new Engine(platform, () => (isCalling ? engine.resumeAt : earlier));
    engine.step(() => {});
    engine.step(() => (isCalling = true));
    assert.deepEqual(alarms, expected);
  }
});

test("an alarm from before a load is cleared, and one that does not exist costs no write", async () => {
  const clear = (alarm) => alarm.set(null);
  for (const [stored, steps, expected] of [
    [null, [clear], []],
    [5, [clear], [null]],
    [5, [clear, (alarm) => alarm.set(7)], [7]],
    [5, [(alarm) => alarm.onFired(), clear], []],
    [null, [(alarm) => alarm.set(7), (alarm) => alarm.set(7), clear], [7, null]],
  ]) {
    const writes = [];
    const alarm = new StoredAlarm({
      getAlarm: async () => stored,
      setAlarm: (at) => writes.push(at),
      deleteAlarm: () => writes.push(null),
    });
    for (const step of steps) step(alarm);
    await nextTurn();
    assert.deepEqual(writes, expected);
  }
});
