/** Starts the supervisor. It holds the sockets and the machine's token, and never loads pi. */
import { openHome, secretFilesOf } from "../host/home.ts";
import { takeLock } from "../host/lock.ts";
import type { Log } from "../host/log.ts";
import { killFamilies } from "../host/process-family.ts";
import { NO_MODEL, SetupError } from "../protocol/settings.ts";
import { describeError } from "../protocol/text.ts";
import { removeAbandonedPlaceholders } from "./sandbox/placeholders.ts";
import type { MachineConfig } from "./session/ipc.ts";
import { openControlSocket } from "./supervisor/control-socket.ts";
import { watchHandoffs } from "./supervisor/handoff-watcher.ts";
import { callHelper } from "./supervisor/helper.ts";
import { startHousekeeping } from "./supervisor/housekeeping.ts";
import type { WorkerConfig, WorkerReport } from "./supervisor/ipc.ts";
import { Launcher } from "./supervisor/launcher.ts";
import { poolLimits } from "./supervisor/limits.ts";
import { Pool } from "./supervisor/pool.ts";
import { createQueryRunner } from "./supervisor/queries.ts";
import { startReaper } from "./supervisor/reaper.ts";
import { redact, registerSecretFiles, registerSecrets } from "./supervisor/secrets.ts";
import { watchPullRequests } from "./supervisor/pull-request-watcher.ts";

export interface RunningWorker {
  /** Sends a message to the plugin in every session process, including those that start later. */
  tellPlugin(message: unknown): void;
  /** Accepts no new work, and resolves when the runs in progress have ended. */
  drain(): Promise<void>;
  stop(): Promise<void>;
}

export async function startWorker(
  config: WorkerConfig,
  log: Log,
  report: (report: WorkerReport) => void,
): Promise<RunningWorker> {
  const { edge, projects, fileOrigins, fallbackAgentDir, plugin = null } = config;
  const home = openHome(config.home);
  const unlock = takeLock(home.workerLock);
  if (!unlock) throw new SetupError(`Another worker is using ${home.root}: stop it, or set another TILLER_HOME.`);
  const tokens = [edge.token, ...(config.secrets ?? [])].map((token) => ["token", token] as const);
  registerSecrets([...Object.entries(process.env), ...tokens]);
  // An earlier worker's session process must not write to a session file that this worker has begun to use.
  await killFamilies(home.families);
  removeAbandonedPlaceholders(home.placeholders);

  const limits = poolLimits(config.pool);
  let pluginMessage: unknown;
  const launcher = new Launcher({
    log,
    limits,
    familiesFolder: home.families,
    onEnded: () => removeAbandonedPlaceholders(home.placeholders),
    onPluginMessage: (message) => report({ kind: "plugin", message }),
    pluginMessage: () => pluginMessage,
  });
  startReaper(home, launcher.workerId);
  const configFor = (agentDir: string): MachineConfig => {
    const secretFiles = secretFilesOf(home, agentDir);
    registerSecretFiles(secretFiles);
    return { home, projects, agentDir, fileOrigins, secretFiles, plugin };
  };
  const { machine, model } = await findModel(launcher, configFor, fallbackAgentDir, log);

  const pool = new Pool({ edge, machine, launcher, limits, log });
  const stopWatchingHandoffs = watchHandoffs(home, pool);
  const stopHousekeeping = startHousekeeping(machine, (threadId) => pool.isInUse(threadId));
  const stopWatchingPullRequests = watchPullRequests({
    home,
    intervalMs: limits.pullRequestPollMs,
    deliver: (threadId, events) => pool.deliver(threadId, events),
  });
  const closeControlSocket = openControlSocket({
    edge,
    defaultModel: model,
    log,
    onAttachRequest: (threadId) => pool.attach(threadId),
    runQuery: createQueryRunner({
      home,
      sessionOf: (threadId) => pool.processOf(threadId)?.calls ?? null,
      callHelper: (call) => callHelper(launcher, () => machine, call),
    }),
    onReady: () => report({ kind: "ready", usesFallback: machine.agentDir === fallbackAgentDir }),
    onFatalError: (message) => report({ kind: "fatal-error", message }),
  });

  return {
    tellPlugin(message): void {
      pluginMessage = message;
      for (const process of launcher.processes) process.send({ type: "plugin", message });
    },
    drain(): Promise<void> {
      closeControlSocket();
      return pool.drain();
    },
    async stop(): Promise<void> {
      closeControlSocket();
      stopHousekeeping();
      stopWatchingHandoffs();
      stopWatchingPullRequests();
      await Promise.all([pool.close(), launcher.close()]);
      unlock();
    },
  };
}

/** Finds the first agent folder in which pi has a usable model, and the name of that model. */
async function findModel(
  launcher: Launcher,
  configFor: (agentDir: string) => MachineConfig,
  fallbackAgentDir: string | undefined,
  log: Log,
): Promise<{ machine: MachineConfig; model: string }> {
  for (const agentDir of fallbackAgentDir ? [null, fallbackAgentDir] : [null]) {
    let machine: MachineConfig | undefined;
    const configure = (own: string): MachineConfig => (machine = configFor(agentDir ?? own));
    const model = await callHelper(launcher, configure, (helper) => helper.defaultModel()).catch((error: unknown) => {
      if (!machine) throw new SetupError(`pi could not be loaded: install pi-tiller again. ${describeError(error)}`);
      // One project's broken extension must not keep the other projects from being served.
      log.warn(redact(`pi's default model could not be found. ${describeError(error)}`));
      return "pi's default model";
    });
    if (machine && model !== null) return { machine, model };
  }
  throw new SetupError(NO_MODEL);
}
