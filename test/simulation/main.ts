// npm run simulate -- [--kind messages|moves|children|years|openings] [--schedules N] [--from SEED] [--threads N] [--fault NAME] [--save]
// The kinds `years` and `openings` run the schedules and hooks of triggers.ts.
// --fault plants one of faults.ts. With --save, the schedule that catches it is stored in schedules.json.
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { plant } from "./plant.ts";
import { saveSchedule } from "./stored-schedules.ts";

if (isMainThread) {
  const number = (value) => ({ type: "string", default: String(value) });
  const { values } = parseArgs({
    options: {
      kind: { type: "string", default: "messages" },
      schedules: number(1_000_000),
      from: number(1),
      threads: number(availableParallelism()),
      fault: { type: "string" },
      save: { type: "boolean" },
    },
  });
  const { kind, fault, save } = values;
  const kinds = ["messages", "moves", "children", "years", "openings"];
  if (!kinds.includes(kind)) throw new Error(`--kind is one of ${kinds.join(", ")}.`);
  if (save && !fault) throw new Error("--save needs --fault: a schedule is stored under the fault that it catches.");
  const [schedules, from, threads] = [values.schedules, values.from, values.threads].map(Number);
  const share = Math.ceil(schedules / threads);
  const startedAt = performance.now();
  const totals = {};
  await Promise.all(
    Array.from({ length: threads }, async (_, index) => {
      const part = { kind, fault, from: from + index * share, count: Math.min(share, schedules - index * share) };
      const [{ outcomes, failure }] = await once(new Worker(import.meta.filename, { workerData: part }), "message");
      if (failure) {
        // A long trace would be cut off by the exit.
        await new Promise((resolve) => process.stdout.write(`${failure.trace}\n`, resolve));
        if (save && failure.schedule) await saveSchedule(fault, failure.schedule);
        process.exit(1);
      }
      for (const [outcome, times] of Object.entries(outcomes)) totals[outcome] = (totals[outcome] ?? 0) + times;
    }),
  );
  const seconds = Math.round((performance.now() - startedAt) / 1000);
  console.log(`${schedules} schedules, 0 violations, ${seconds} s. Messages:`, totals);
} else {
  if (workerData.fault) plant(workerData.fault);
  const { runSeeds } = await import("./schedule.ts");
  const { runOpening, runTriggerSeeds, runYear } = await import("./triggers.ts");
  const { kind, from, count } = workerData;
  const runTriggers = { years: runYear, openings: runOpening }[kind];
  parentPort.postMessage(runTriggers ? runTriggerSeeds(runTriggers, from, count) : runSeeds(from, count, kind));
}
