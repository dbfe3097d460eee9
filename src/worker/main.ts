/** The worker's process. The CLI starts it, and it ends when the CLI does, however that happens. */
import { once } from "node:events";
import { createLog } from "../host/log.ts";
import { SetupError } from "../protocol/settings.ts";
import { describeError } from "../protocol/text.ts";
import type { WorkerConfig, WorkerOrder, WorkerReport } from "./supervisor/ipc.ts";

/** An extension's handler may never return. */
const STOP_WITHIN_MS = 3_000;

let stop: (() => Promise<void>) | undefined;

function end(): void {
  const stopping = stop;
  if (!stopping) return process.exit(0);
  stop = () => new Promise(() => {});
  setTimeout(() => process.exit(0), STOP_WITHIN_MS);
  void stopping().finally(() => process.exit(0));
}

function report(message: WorkerReport): void {
  if (process.connected) process.send?.(message);
}

for (const event of ["disconnect", "SIGINT", "SIGTERM", "SIGHUP"]) process.on(event, end);
if (!process.connected) end();

// pi takes most of a second to load, and does so while the CLI starts the edge.
const [[config], { runWorker }] = await Promise.all([
  once(process, "message") as Promise<[WorkerConfig]>,
  import("./worker.ts"),
]);
const log = createLog("worker", config.logLevel);

// One thread's extension must not take every other thread's run down with it.
process.on("unhandledRejection", (error) => log.error(`Unhandled rejection: ${describeError(error)}`));

try {
  process.chdir(config.projects[0].folder);
  const worker = await runWorker(config, log, report);
  stop = () => worker.stop();
  process.on("message", (order: WorkerOrder) => {
    if (order === "drain") void worker.drain().then(() => report({ kind: "drained" }));
    else worker.probe?.widenGap(order.gapMs);
  });
} catch (error) {
  if (!(error instanceof SetupError)) throw error;
  report({ kind: "unfit", sentence: error.message });
}
