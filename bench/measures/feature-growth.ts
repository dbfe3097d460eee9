/** Each feature whose work grows with its input, at a usual size and at ten times that. */
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import type { Row } from "../figures.ts";
import type { Harness } from "../harness.ts";
import type { Measure } from "../measure.ts";
import { bringChanges, childMerge, commit, undo, updateFromBase } from "./feature-growth-files.ts";
import { move } from "./feature-growth-move.ts";
import { loudCheck, preview, search, steps } from "./feature-growth-output.ts";
import { commandScript, type GrowingJob, Thread } from "./feature-growth-thread.ts";
import { compareSizes } from "./tenfold.ts";

const JOBS = [preview, childMerge, move, loudCheck, search, bringChanges, updateFromBase, commit, undo, steps];

/** The job has a folder of its own, and its edges are stopped when it ends. */
export async function measureJob(shared: Harness, job: GrowingJob, largeSize: number): Promise<Row[]> {
  const stops: (() => unknown)[] = [];
  const root = mkdtempSync(join(shared.root, "job-"));
  const harness: Harness = { ...shared, root, defer: (stop) => stops.push(stop) };
  try {
    return await compareSizes(
      harness,
      job.name,
      largeSize,
      (size, tiller, folder) => job.prepare({ size, harness, tiller, folder, thread: new Thread(tiller.server) }),
      (size) => job.options?.(size, harness) ?? {},
    );
  } finally {
    for (const stop of stops.toReversed()) await stop();
  }
}

export const featureGrowth: Measure = async (harness, scaled) => {
  harness.script = commandScript;
  const rows: Row[] = [];
  for (const job of JOBS) rows.push(...(await measureJob(harness, job, scaled(job.size))));
  return rows;
};
