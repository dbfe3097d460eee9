// npm run simulate -- [--schedules N] [--from SEED] [--threads N]
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { playSeeds } from "./schedule.ts";

if (isMainThread) {
  const number = (value) => ({ type: "string", default: String(value) });
  const { values } = parseArgs({
    options: { schedules: number(1_000_000), from: number(1), threads: number(availableParallelism()) },
  });
  const [schedules, from, threads] = [values.schedules, values.from, values.threads].map(Number);
  const share = Math.ceil(schedules / threads);
  const startedAt = performance.now();
  const totals = {};
  await Promise.all(
    Array.from({ length: threads }, async (_, index) => {
      const part = [from + index * share, Math.min(share, schedules - index * share)];
      const [{ endings, story }] = await once(new Worker(import.meta.filename, { workerData: part }), "message");
      if (story) {
        console.log(story);
        process.exit(1);
      }
      for (const [ending, times] of Object.entries(endings)) totals[ending] = (totals[ending] ?? 0) + times;
    }),
  );
  console.log(
    `${schedules} schedules, 0 violations, ${Math.round((performance.now() - startedAt) / 1000)} s. Messages:`,
    totals,
  );
} else {
  parentPort.postMessage(playSeeds(...workerData));
}
