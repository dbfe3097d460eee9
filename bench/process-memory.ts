/** The memory of the worker's processes, as Linux accounts for it. */
import { readFile } from "node:fs/promises";
import { setTimeout as pause } from "node:timers/promises";
import type { WorkerProcess } from "../src/cli/worker-process.ts";
import { listCommandLines, withDescendants } from "../src/host/processes.ts";

async function megabytes(pid: number, fields: RegExp): Promise<number> {
  const text = await readFile(`/proc/${pid}/smaps_rollup`, "utf8").catch(() => "");
  return [...text.matchAll(fields)].reduce((total, [, kib]) => total + (Number(kib) * 1024) / 1e6, 0);
}

/** The memory that no other process shares. */
export function privateMegabytes(pid: number): Promise<number> {
  return megabytes(pid, /^Private_(?:Clean|Dirty): +(\d+)/gm);
}

/** The supervisor and all its descendants. A shared page is divided among the processes that have it. */
export async function workerMegabytes(worker: WorkerProcess): Promise<number> {
  const all = await listCommandLines();
  const supervisor = all.filter(({ pid }) => pid === worker.pid);
  const each = await Promise.all(withDescendants(all, supervisor).map(({ pid }) => megabytes(pid, /^Pss: +(\d+)/gm)));
  return Math.round(each.reduce((total, share) => total + share, 0));
}

export async function peakDuring(worker: WorkerProcess, work: Promise<unknown>, everyMs: number): Promise<number> {
  let peak = 0;
  const done = work.then(() => true);
  do peak = Math.max(peak, await workerMegabytes(worker));
  while (!(await Promise.race([done, pause(everyMs, false)])));
  return peak;
}
