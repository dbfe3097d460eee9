/**
 * The worker's composition root: it connects the supervisor, which knows nothing of pi, to pi, the jobs and the
 * queries.
 */
import { join } from "node:path";
import { getAgentDir, initTheme } from "@earendil-works/pi-coding-agent";
import { openHome } from "../host/home.ts";
import { takeLock } from "../host/lock.ts";
import type { Log } from "../host/log.ts";
import { NO_MODEL, SetupError } from "../protocol/settings.ts";
import * as jobHandlers from "./jobs/index.ts";
import { createJobRunner } from "./pi/job-runner.ts";
import { loadPlugin, type WorkerPlugin } from "./pi/plugin.ts";
import { defaultModel } from "./pi/services.ts";
import { ThreadSessionStore } from "./pi/session-store.ts";
import type { WorkerContext } from "./pi/worker-context.ts";
import { createQueryRunner } from "./queries/query-runner.ts";
import { registerSecretFiles, registerSecrets } from "./session/secrets.ts";
import { openControlSocket } from "./supervisor/control-socket.ts";
import { POOL_LIMITS } from "./supervisor/eviction.ts";
import { watchHandoffs } from "./supervisor/handoff-watcher.ts";
import { killOrphanedCommands, startHousekeeping } from "./supervisor/housekeeping.ts";
import type { WorkerConfig, WorkerReport } from "./supervisor/ipc.ts";
import { Pool } from "./supervisor/pool.ts";

/** The files in pi's agent folder that can hold credentials. */
const PI_SECRET_FILES = ["auth.json", "models.json", "mcp.json", "mcp-auth.json"];

export interface RunningWorker {
  readonly plugin: WorkerPlugin | null;
  /** Accepts no new work, and resolves when the runs in progress have ended. */
  drain(): Promise<void>;
  stop(): Promise<void>;
}

export async function startWorker(
  config: WorkerConfig,
  log: Log,
  report: (report: WorkerReport) => void,
): Promise<RunningWorker> {
  const home = openHome(config.home);
  const unlock = takeLock(home.workerLock);
  if (!unlock) throw new SetupError(`Another worker is using ${home.root}: stop it, or set another TILLER_HOME.`);
  killOrphanedCommands(home);

  const { agentDir, model } = await findAgentDir(config);
  const context: WorkerContext = {
    home,
    agentDir,
    projects: config.projects,
    fileOrigins: config.fileOrigins,
    secretFiles: [home.machineSecret, home.settings, ...PI_SECRET_FILES.map((name) => join(agentDir, name))],
    openSessions: new Map(),
    // A type error here means that a job of the job table has no file in jobs/, or that jobs/index.ts is out of date.
    runJob: createJobRunner(jobHandlers),
    plugin: config.plugin ? await loadPlugin(config.plugin, (message) => report({ kind: "plugin", message })) : null,
  };
  registerSecrets([...Object.entries(process.env), ["token", config.edge.token]]);
  registerSecretFiles(context.secretFiles);
  // Extensions use pi's theme to colour their text, so it must be loaded although no terminal shows it.
  initTheme();

  const pool = new Pool({
    edge: config.edge,
    limits: config.pool ?? POOL_LIMITS,
    log,
    createSessionStore: (threadId) => new ThreadSessionStore(context, threadId),
  });
  const stopWatchingHandoffs = watchHandoffs(home, pool);
  const stopHousekeeping = startHousekeeping(home, (threadId) => pool.isInUse(threadId));
  const closeControlSocket = openControlSocket({
    edge: config.edge,
    defaultModel: model,
    log,
    onAttachRequest: (threadId) => pool.attach(threadId),
    runQuery: createQueryRunner(context),
    onReady: () => report({ kind: "ready", usesFallback: agentDir === config.fallbackAgentDir }),
    onFatalError: (message) => report({ kind: "fatal-error", message }),
  });

  return {
    plugin: context.plugin,
    drain(): Promise<void> {
      closeControlSocket();
      return pool.drain();
    },
    async stop(): Promise<void> {
      closeControlSocket();
      stopHousekeeping();
      stopWatchingHandoffs();
      await pool.close();
      unlock();
    },
  };
}

/** Returns the first agent folder in which pi has a usable model, and the name of that model. */
async function findAgentDir({
  projects,
  fallbackAgentDir,
}: WorkerConfig): Promise<{ agentDir: string; model: string }> {
  for (const agentDir of fallbackAgentDir ? [getAgentDir(), fallbackAgentDir] : [getAgentDir()]) {
    const model = await defaultModel(projects[0].folder, agentDir);
    if (model !== null) return { agentDir, model };
  }
  throw new SetupError(NO_MODEL);
}
