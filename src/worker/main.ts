/** The entry point of the supervisor. The CLI starts it, and it exits when the CLI does, even after a crash. */
import * as featureList from "../features/supervisor.ts";
import { forgetAllocatorEnvironment } from "../host/allocator.ts";
import { logFile } from "../host/home.ts";
import { createLog } from "../host/log.ts";
import { SetupError } from "../protocol/settings.ts";
import { redact } from "./secrets/redact.ts";
import { type RunningWorker, startWorker } from "./start.ts";
import type { EdgeAddress } from "./supervisor/edge-socket.ts";
import { collectSupervisorFeatures } from "./supervisor/features.ts";
import { type CliCalls, connectCalls, type WorkerCalls, type WorkerConfig } from "./supervisor/ipc.ts";

/** The process exits after this long even if it has not stopped cleanly. The reaper then ends the rest. */
const STOP_TIMEOUT_MS = 3_000;

forgetAllocatorEnvironment();

let stop: (() => Promise<void>) | undefined;

function shutDown(): void {
  const stopping = stop;
  if (!stopping) return process.exit(0);
  // A second signal must not stop the worker again, nor exit before the first stop has finished.
  stop = () => new Promise(() => {});
  setTimeout(() => process.exit(0), STOP_TIMEOUT_MS);
  void stopping().finally(() => process.exit(0));
}

for (const event of ["disconnect", "SIGINT", "SIGTERM", "SIGHUP"]) process.on(event, shutDown);
if (!process.connected) shutDown();

const configured = Promise.withResolvers<WorkerConfig>();
const edge = Promise.withResolvers<EdgeAddress>();
const running = Promise.withResolvers<RunningWorker>();
const cli = connectCalls<CliCalls, WorkerCalls>(process, {
  start: configured.resolve,
  setEdge: edge.resolve,
  setProjects: async (projects) => (await running.promise).projects.replace(projects),
  drain: async () => (await running.promise).drain(),
  tellPlugin: async (message) => (await running.promise).tellPlugin(message),
});

const config = await configured.promise;
const log = createLog("worker", config.logLevel, { file: logFile(config.home), redact });
process.on("uncaughtExceptionMonitor", (error) => log.error(`The worker crashed. ${error.stack ?? String(error)}`));

try {
  // Any other folder may be deleted while the worker runs, and no process can be started from a deleted folder.
  process.chdir("/");
  const worker = await startWorker(config, collectSupervisorFeatures(featureList), edge.promise, log, cli);
  stop = () => worker.stop();
  running.resolve(worker);
} catch (error) {
  if (!(error instanceof SetupError)) throw error;
  await cli.onFatalError(error.message);
}
