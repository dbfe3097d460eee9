/** Starts the supervisor. It holds the sockets and the machine's token, and never loads pi. */
import { openHome, secretFilesOf } from "../host/home.ts";
import { takeLock } from "../host/lock.ts";
import type { Log } from "../host/log.ts";
import { piFolder } from "../host/paths.ts";
import { killFamilies } from "../host/processes.ts";
import { NO_MODEL, SetupError } from "../protocol/settings.ts";
import { describeError } from "../protocol/text.ts";
import type { Supervisor, SupervisorFeatures } from "./feature-api/supervisor.ts";
import { removeAbandonedPlaceholders } from "./sandbox/placeholders.ts";
import { registerProjectSecrets } from "./secrets/command-variables.ts";
import { registerSecrets } from "./secrets/known.ts";
import { registerSecretFiles } from "./secrets/sources.ts";
import type { FeatureCall, MachineConfig, SessionCalls } from "./session/ipc.ts";
import { type ControlSocket, openControlSocket } from "./supervisor/control-socket.ts";
import type { EdgeAddress } from "./supervisor/edge-socket.ts";
import { poolLimits } from "./supervisor/eviction.ts";
import { createQueryRunner, inTime } from "./supervisor/features.ts";
import { type Housekeeping, startHousekeeping } from "./supervisor/housekeeping.ts";
import { type Cli, ProjectList, type WorkerConfig } from "./supervisor/ipc.ts";
import { callHelper, Launcher, startReaper } from "./supervisor/launcher.ts";
import { findModel, ModelWatcher, UNKNOWN_MODEL } from "./supervisor/model-watcher.ts";
import { Pool, watchHandoffs } from "./supervisor/pool.ts";
import { StatusFile } from "./supervisor/status.ts";

/** The bot's status in Discord shows this in place of a model's name. */
const NO_MODEL_STATUS = "no model: use /login";

export interface RunningWorker {
  readonly projects: ProjectList;
  /** Sends a message to the plugin in every session process, including those that start later. */
  tellPlugin(message: unknown): void;
  /** Accepts no new work, and resolves when the runs in progress have ended. */
  drain(): Promise<void>;
  stop(): Promise<void>;
}

export async function startWorker(
  config: WorkerConfig,
  features: SupervisorFeatures,
  edgeAddress: Promise<EdgeAddress>,
  log: Log,
  cli: Cli,
): Promise<RunningWorker> {
  const { fileOrigins, fallbackAgentDir, plugin = null } = config;
  const home = openHome(config.home);
  const unlock = takeLock(home.workerLock);
  if (!unlock) throw new SetupError(`Another worker is using ${home.root}: stop it, or set another TILLER_HOME.`);
  const tokens = [config.transcription?.key, ...(config.secrets ?? [])].map((token) => ["token", token] as const);
  registerSecrets([...Object.entries(process.env), ...tokens]);
  registerProjectSecrets(config.projects, process.env);
  // An earlier worker's session process must not write to a session file that this worker has begun to use.
  await killFamilies(home.families);
  removeAbandonedPlaceholders(home.placeholders);

  const startedAt = Date.now();
  const projects: ProjectList = new ProjectList(config.projects, cli, () => {
    // The secrets are known before any command can print them.
    registerProjectSecrets(projects.current, process.env);
    for (const process of launcher.processes) process.send({ type: "projects", projects: projects.current });
    status.refresh();
  });
  const limits = poolLimits(config.pool);
  let pluginMessage: unknown;
  const launcher = new Launcher({
    log,
    limits,
    familiesFolder: home.families,
    onEnded: () => removeAbandonedPlaceholders(home.placeholders),
    onPluginMessage: (message) => void cli.onPluginMessage(message),
    pluginMessage: () => pluginMessage,
  });
  startReaper(home, launcher.workerId);
  const configFor = (agentDir: string): MachineConfig => {
    const secretFiles = secretFilesOf(home, agentDir);
    registerSecretFiles(secretFiles);
    return {
      home,
      // Each process gets the list as it is when the process is assigned.
      get projects() {
        return projects.current;
      },
      agentDir,
      fileOrigins,
      timeZone: config.timeZone,
      isScripted: agentDir === fallbackAgentDir,
      secretFiles,
      plugin,
    };
  };
  let machine = configFor(piFolder());
  let model = await findModel(launcher, machine, UNKNOWN_MODEL, log);
  if (model === null && fallbackAgentDir) {
    machine = configFor(fallbackAgentDir);
    model = await findModel(launcher, machine, UNKNOWN_MODEL, log);
  }
  const edge = await edgeAddress;
  registerSecrets([["token", edge.token]]);
  const withHelper = <T>(call: (calls: SessionCalls) => Promise<T>, signal?: AbortSignal): Promise<T> =>
    callHelper(launcher, machine, call, signal);
  // The features start before the pool and the control socket exist, so `deliver` and `report` wait for those.
  const hasPool = Promise.withResolvers<void>();
  const supervisor: Supervisor = {
    config,
    machine,
    edge,
    limits,
    log,
    workerId: launcher.workerId,
    contributions: features.contributions,
    deliver: (threadId, events) => hasPool.promise.then(() => pool.deliver(threadId, events)),
    report: (event) => void hasPool.promise.then(() => control.report(event)),
    isInUse: (threadId) => pool.isInUse(threadId),
    endSession: (threadId) => pool.endSession(threadId),
    checkModel: () => models.check(),
    changeProjects: (change) => projects.change(change),
    saveSetting: (key, value) => cli.saveSetting(key, value),
    withHelper: (use, signal) => withHelper((helper) => use(helper.callFeature), signal),
    sessionOf(threadId): FeatureCall | null {
      const calls = pool.callsOf(threadId);
      return calls ? (name, args) => inTime(calls.callFeature(name, args)) : null;
    },
  };
  const featureStops = await Promise.all(features.hooks.map(async (hook) => hook.start?.(supervisor)));

  const models: ModelWatcher = new ModelWatcher({
    agentDir: machine.agentDir,
    initial: model,
    find: () =>
      findModel(launcher, machine, models.model, log).catch((error: unknown) => {
        log.error(describeError(error));
        return models.model;
      }),
    onChange(): void {
      if (models.model === null) log.warn(NO_MODEL);
      else log.info(`pi has a model: ${models.model}.`);
      pool.onModelChange();
      control.announceModel(models.model ?? NO_MODEL_STATUS);
    },
  });
  const hasModel = (): boolean => models.model !== null;
  const status: StatusFile = new StatusFile(home, () => ({
    pid: process.pid,
    startedAt,
    edge: edge.url,
    connection: control.connection,
    model: models.model,
    projects: projects.current.map(({ name, folder }) => ({ name, folder })),
    threads: pool.threadStates(),
  }));

  const pool: Pool = new Pool({
    supervisor,
    features,
    launcher,
    hasModel,
    onStatusChange: () => status.refresh(),
    onAbandoned: (threadId) => housekeeping.onAbandoned(threadId),
  });
  hasPool.resolve();
  const stopWatchingHandoffs = watchHandoffs(home, pool);
  const housekeeping: Housekeeping = startHousekeeping(supervisor, features, {
    isInUse: (threadId) => pool.isInUse(threadId),
    closeIfIdle: (threadId) => pool.closeIfIdle(threadId),
  });
  const control: ControlSocket = openControlSocket({
    edge,
    defaultModel: model ?? NO_MODEL_STATUS,
    log,
    features,
    onAttachRequest: (threadId) => pool.attach(threadId),
    runQuery: createQueryRunner({
      features,
      supervisor,
      sessionOf: (threadId) => pool.callsOf(threadId),
      callHelper: withHelper,
    }),
    onReady(): void {
      status.flush();
      void cli.onReady({ usesFallback: machine.agentDir === fallbackAgentDir, hasModel: hasModel() });
    },
    onConnectionChange: () => status.refresh(),
    onFatalError: (message) => void cli.onFatalError(message),
  });

  return {
    projects,
    tellPlugin(message): void {
      pluginMessage = message;
      for (const process of launcher.processes) process.send({ type: "plugin", message });
    },
    drain(): Promise<void> {
      control.close();
      return pool.drain();
    },
    async stop(): Promise<void> {
      status.close();
      models.close();
      housekeeping.stop();
      stopWatchingHandoffs();
      // The control socket stays open until the features have reported what was cut off.
      const stopped = Promise.all(featureStops.map(async (stop) => stop?.()));
      await Promise.all([stopped.then(() => control.close()), pool.close(), launcher.close()]);
      unlock();
    },
  };
}
