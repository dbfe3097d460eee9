import assert from "node:assert/strict";
import { test } from "node:test";
import { buildStatusReport } from "../../src/cli/status-report.ts";

test("today's cost leaves out earlier days, and threads that have no record of a day", () => {
  const now = 1_000;
  const days = [{ spent: 2, endsAt: now + 1 }, { spent: 4, endsAt: now }, undefined, { spent: 0.5, endsAt: now + 1 }];
  const records = days.map((today, index) => ({
    threadId: String(index),
    usedAt: 0,
    record: { project: { name: "app" }, spent: 8, today },
  }));
  const report = buildStatusReport({ machine: "laptop", isLocked: false, status: null, configured: [], records, now });
  assert.deepEqual([report.costToday, report.threads.map(({ costToday }) => costToday)], [2.5, [2, 0, 0, 0.5]]);
});
