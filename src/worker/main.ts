/** The entry point of the supervisor. The CLI starts it, and it exits when the CLI does, even after a crash. */
import { on } from "node:events";
import { logFile } from "../host/home.ts";
import { createLog } from "../host/log.ts";
import { SetupError } from "../protocol/settings.ts";
import { startWorker } from "./start.ts";
import type { WorkerConfig, WorkerCommand, WorkerReport } from "./supervisor/ipc.ts";
import { redact } from "./secrets/redact.ts";

/** The process exits after this long even if it has not stopped cleanly. The reaper then ends the rest. */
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

const messages = on(process, "message");
const receive = async <T>(): Promise<T> => ((await messages.next()).value as [T])[0];
const config = await receive<WorkerConfig>();
const edge = receive<Extract<WorkerCommand, { kind: "edge" }>>().then((command) => command.edge);
const log = createLog("worker", config.logLevel, { file: logFile(config.home), redact });
process.on("uncaughtExceptionMonitor", (error) => log.error(`The worker crashed. ${error.stack ?? String(error)}`));

try {
  // Any other folder may be deleted while the worker runs, and no process can be started from a deleted folder.
  process.chdir("/");
  const worker = await startWorker(config, edge, log, report);
  stop = () => worker.stop();
  for await (const [command] of messages as AsyncIterable<[Exclude<WorkerCommand, { kind: "edge" }>]>) {
    if (command.kind === "drain") void worker.drain().then(() => report({ kind: "drained" }));
    else if (command.kind === "plugin") worker.tellPlugin(command.message);
    else worker.projects.receive(command);
  }
} catch (error) {
  if (!(error instanceof SetupError)) throw error;
  report({ kind: "fatal-error", message: error.message });
}
