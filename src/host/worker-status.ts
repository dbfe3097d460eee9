/** What a worker reports about itself in the home, for `tiller status`. The file stays when the worker ends. */
import { readFileSync } from "node:fs";
import * as v from "valibot";
import { writeFileAtomic } from "./atomic-file.ts";
import type { Home } from "./home.ts";

/** In the order in which threads are listed: those that need a person come first. */
export const THREAD_STATES = [
  "asking",
  "needs-login",
  "failed",
  "interrupted",
  "working",
  "waiting",
  "queued",
  "terminal",
  "background",
  "idle",
] as const;
export type ThreadState = (typeof THREAD_STATES)[number];

const schema = v.object({
  pid: v.number(),
  startedAt: v.number(),
  edge: v.string(),
  /** A worker that is `stopping` has left the edge, and lets its runs end. */
  connection: v.picklist(["connecting", "connected", "stopping"]),
  /** Null while pi has no login. */
  model: v.nullable(v.string()),
  projects: v.array(v.object({ name: v.string(), folder: v.string() })),
  /** By thread id. A thread that is missing is idle. */
  threads: v.record(v.string(), v.picklist(THREAD_STATES)),
});
export type WorkerStatus = v.InferOutput<typeof schema>;

/** Returns null if no worker has written a status that this release can read. */
export function readWorkerStatus(home: Pick<Home, "workerStatus">): WorkerStatus | null {
  try {
    return v.parse(schema, JSON.parse(readFileSync(home.workerStatus, "utf8")));
  } catch {
    return null;
  }
}

export function writeWorkerStatus(home: Home, status: WorkerStatus): void {
  writeFileAtomic(home.workerStatus, JSON.stringify(status), false);
}
