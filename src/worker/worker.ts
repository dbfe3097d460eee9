/** The long-lived worker: a control socket to the Hub, and a pool that attaches to the threads that it names. */
import { updateWorkerCause, WORKER_CAPABILITIES } from "../protocol/capabilities.ts";
import { join } from "node:path";
import { getAgentDir, initTheme } from "@earendil-works/pi-coding-agent";
import { openHome } from "../host/home.ts";
import { takeLock } from "../host/lock.ts";
import type { Log } from "../host/log.ts";
import { hubFrameSchema, type MachineFrame } from "../protocol/control.ts";
import { PROTOCOL_VERSION } from "../protocol/frames.ts";
import { NO_MODEL, SetupError } from "../protocol/settings.ts";
import { whichToUpdate } from "../protocol/version.ts";
import type { WorkerConfig, WorkerReport } from "./supervisor/ipc.ts";
import { pruneFiles } from "./pi/downloads.ts";
import { POOL_LIMITS } from "./supervisor/eviction.ts";
import { Probe } from "./pi/probe.ts";
import { defaultModel } from "./pi/services.ts";
import { ThreadSessions } from "./pi/sessions.ts";
import { endCutOffCommands } from "./pi/shells.ts";
import { Pool } from "./supervisor/pool.ts";
import { connectToEdge } from "./supervisor/edge-socket.ts";
import { describeError } from "../protocol/text.ts";
import { cleanUpWorktrees } from "./git/worktree.ts";
import { lendOnRequest } from "./supervisor/handoff-watcher.ts";
import type { Machine } from "./machine.ts";
import { Catalog } from "./pi/catalog.ts";
import { learnSecrets, learnSecretsIn } from "./secrets.ts";

const TIDY_EVERY_MS = 24 * 60 * 60_000;

const REVOKED = "This machine was revoked, or the edge no longer knows it: join again with a code from /machine pair.";

export interface RunningWorker {
  readonly probe: Probe | null;
  /** Takes no new work, and resolves when what is running has ended. */
  drain(): Promise<void>;
  stop(): Promise<void>;
}

export async function runWorker(
  config: WorkerConfig,
  log: Log,
  report: (report: WorkerReport) => void,
): Promise<RunningWorker> {
  const home = openHome(config.home);
  const unlock = takeLock(home.workerLock);
  if (!unlock) throw new SetupError(`Another worker is using ${home.root}: stop it, or set another TILLER_HOME.`);
  endCutOffCommands(home.commandPids);

  const { agentDir, model } = await findAgentDir(config);
  const logins = ["auth.json", "models.json", "mcp.json", "mcp-auth.json"].map((name) => join(agentDir, name));
  const secretFiles = [home.machineSecret, home.settings, ...logins];
  const machine: Machine = {
    home,
    agentDir,
    projects: config.projects,
    fileOrigins: config.fileOrigins,
    secretFiles,
    live: new Map(),
    probe: config.isProbed ? new Probe((sighting) => report({ kind: "seen", sighting })) : null,
  };
  learnSecrets([...Object.entries(process.env), ["token", config.edge.token]]);
  learnSecretsIn(secretFiles);
  // Extensions colour their text with it.
  initTheme();

  const pool = new Pool({
    edge: config.edge,
    limits: config.pool ?? POOL_LIMITS,
    log,
    sessionsOf: (threadId) => new ThreadSessions(machine, threadId),
  });
  const stopLending = lendOnRequest(home, pool);
  const catalog = new Catalog(machine);
  const tidy = (): void => {
    for (const folder of [home.files, home.forks]) pruneFiles(folder);
    void cleanUpWorktrees(home, (threadId) => pool.has(threadId));
  };
  const tidying = setInterval(tidy, TIDY_EVERY_MS);
  tidy();

  const announcement = new URLSearchParams({ model, capabilities: WORKER_CAPABILITIES.join() });
  let link: "starting" | "up" | "down" | "closed" = "starting";
  const control = connectToEdge(config.edge, `/machines/socket?${announcement.toString()}`, hubFrameSchema, {
    onFrame(frame): void {
      if (frame.type === "attach") return frame.threads.forEach((threadId) => pool.attach(threadId));
      if (frame.type === "unknown") return;
      const { number, query } = frame;
      const reply = (queryResult: unknown, error?: string): void =>
        control.send({ type: "query-result", number, queryResult, error } satisfies MachineFrame);
      if (query.queryName === "unknown") return reply([], updateWorkerCause(undefined));
      catalog
        .suggest(query)
        .then(reply, (error: unknown) => log.warn(`No ${query.queryName} could be listed: ${describeError(error)}`));
    },
    onOpen(): void {
      if (link === "starting") report({ kind: "ready", usesFallback: agentDir === config.fallbackAgentDir });
      else log.info("Connected to the edge again.");
      link = "up";
    },
    onClose(): void {
      if (link !== "up") return;
      link = "down";
      log.info("Lost the edge. Runs go on, and the worker is reconnecting.");
    },
    onRefused(status, headers): void {
      const protocols = { edge: Number(headers["tiller-protocol"]), worker: PROTOCOL_VERSION };
      if (status === 401) report({ kind: "unfit", sentence: REVOKED });
      if (status === 426) report({ kind: "unfit", sentence: whichToUpdate(protocols) });
    },
  });

  const hangUp = (): void => {
    link = "closed";
    control.close();
  };
  return {
    probe: machine.probe,
    drain(): Promise<void> {
      hangUp();
      return pool.drain();
    },
    async stop(): Promise<void> {
      hangUp();
      clearInterval(tidying);
      stopLending();
      await pool.close();
      unlock();
    },
  };
}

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
