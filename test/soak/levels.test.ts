import assert from "node:assert/strict";
import { test } from "node:test";
import { judgeLevels } from "./levels.ts";

/** Judges a stretch with one sample a minute, and returns the names of the gauges that grow. */
function growing(sampleAt, minutes = 39) {
  const samples = Array.from({ length: minutes }, (_, minute) => {
    const { worker, others = [], files = {}, edge = {}, unclaimedWorktrees = 1 } = sampleAt(minute);
    const processes = [{ role: "worker", megabytes: 40, descriptors: 50, ...worker }, ...others];
    const laptop = { processes: [], files: {}, unclaimedWorktrees: 1 };
    return { at: minute * 60_000, machines: { laptop, desktop: { processes, files, unclaimedWorktrees } }, edge };
  });
  return judgeLevels(samples).flatMap(({ name, verdict }) => (verdict === "GROWS" ? name : []));
}

test("steady growth fails the gauge that has it", () => {
  const orphans = (minute) => Array.from({ length: minute / 10 }, () => ({ role: "orphan" }));
  for (const [name, sampleAt] of [
    ["desktop: memory of worker, MB", (minute) => ({ worker: { megabytes: 40 + minute } })],
    ["desktop: descriptors of worker", (minute) => ({ worker: { descriptors: 50 + minute } })],
    ["desktop: processes that lost their parent", (minute) => ({ others: orphans(minute) })],
    ["desktop: worktrees of no thread", (minute) => ({ unclaimedWorktrees: Math.floor(minute / 5) })],
    ["desktop: files other than history, kB", (minute) => ({ files: { "home/a new folder": minute * 4_096 } })],
    ["edge: rows other than history, kB", (minute) => ({ edge: { "Thread/a new table": minute * 2_000 } })],
  ])
    assert.deepEqual(growing(sampleAt), [name]);
});

test("warm-up, garbage collection, history and a short run do not", () => {
  const warmUp = (minute) => ({ worker: { megabytes: 40 + 5 * Math.min(minute, 12) } });
  const sawtooth = (minute) => ({ worker: { megabytes: 40 + 20 * (minute % 3) } });
  const history = (minute) => ({ files: { "home/sessions": minute * 1e6 } });
  const leak = (minute) => ({ worker: { megabytes: 40 + 10 * minute } });
  assert.deepEqual([growing(warmUp), growing(sawtooth), growing(history), growing(leak, 6)].flat(), []);
});
