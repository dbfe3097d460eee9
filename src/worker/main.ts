/** The entry point of the worker's process. The CLI starts it, and it exits when the CLI does, even after a crash. */
import { once } from "node:events";
import { createLog } from "../host/log.ts";
import { SetupError } from "../protocol/settings.ts";
import { describeError } from "../protocol/text.ts";
import type { WorkerConfig, WorkerCommand, WorkerReport } from "./supervisor/ipc.ts";

/** The process exits after this long even if it has not stopped cleanly, because an extension's handler may hang. */
const STOP_TIMEOUT_MS = 3_000;

let stop: (() => Promise<void>) | undefined;

function shutDown(): void {
  const stopping = stop;
  if (!stopping) return process.exit(0);
  // A second signal must not stop the worker again, nor exit before the first stop has finished.
  stop = () => new Promise(() => {});
  setTimeout(() => process.exit(0), STOP_TIMEOUT_MS);
  void stopping().finally(() => process.exit(0));
}

function report(message: WorkerReport): void {
  if (process.connected) process.send?.(message);
}

for (const event of ["disconnect", "SIGINT", "SIGTERM", "SIGHUP"]) process.on(event, shutDown);
if (!process.connected) shutDown();

// pi takes most of a second to load, so it is loaded while the CLI is still starting the edge.
const [[config], { startWorker }] = await Promise.all([
  once(process, "message") as Promise<[WorkerConfig]>,
  import("./start.ts"),
]);
const log = createLog("worker", config.logLevel);

// An unhandled rejection in one thread's extension must not end the runs of all other threads.
process.on("unhandledRejection", (error) => log.error(`Unhandled rejection: ${describeError(error)}`));

try {
  process.chdir(config.projects[0].folder);
  const worker = await startWorker(config, log, report);
  stop = () => worker.stop();
  process.on("message", (command: WorkerCommand) => {
    if (command.kind === "drain") void worker.drain().then(() => report({ kind: "drained" }));
    else worker.plugin?.onMessage(command.message);
  });
} catch (error) {
  if (!(error instanceof SetupError)) throw error;
  report({ kind: "fatal-error", message: error.message });
}
