/** The long-lived worker: a control socket to the Hub, and a pool that attaches to the threads that it names. */
import { getAgentDir } from "@earendil-works/pi-coding-agent";
import { openHome } from "../host/home.ts";
import { takeLock } from "../host/lock.ts";
import type { Log } from "../host/log.ts";
import { hubFrameSchema } from "../protocol/frames.ts";
import { SetupError } from "../protocol/settings.ts";
import type { WorkerConfig, WorkerReport } from "./config.ts";
import { pruneFiles } from "./downloads.ts";
import { POOL_LIMITS } from "./eviction.ts";
import { defaultModel, isTrusted, type Workplace } from "./pi/services.ts";
import { ThreadSessions } from "./pi/sessions.ts";
import { endCutOffCommands } from "./pi/shells.ts";
import { Pool } from "./pool.ts";
import { dial } from "./socket.ts";

const REFUSALS: Readonly<Record<number, string>> = {
  401: "The edge no longer knows this machine: join again with a new TILLER_JOIN_CODE.",
  426: "The edge and this worker speak different protocols: update both to the same pi-tiller.",
};

/** Gives the function that stops it. */
export async function runWorker(
  config: WorkerConfig,
  log: Log,
  report: (report: WorkerReport) => void,
): Promise<() => Promise<void>> {
  const home = openHome(config.home);
  const unlock = takeLock(home.workerLock);
  if (!unlock) throw new SetupError(`Another worker is using ${home.root}: stop it, or set another TILLER_HOME.`);
  endCutOffCommands(home.commandMarks);

  pruneFiles(home.files);

  const { workplace, model } = await findWorkplace(config);
  if (!isTrusted(workplace)) {
    log.warn(
      `pi does not trust ${config.folder}, so its own extensions and settings are left out. Run pi there to trust it.`,
    );
  }
  const pool = new Pool({
    edge: config.edge,
    limits: config.pool ?? POOL_LIMITS,
    log,
    sessionsOf: (threadId) => new ThreadSessions(home, workplace, threadId, config.fileOrigins),
  });

  let link: "starting" | "up" | "down" | "closed" = "starting";
  const control = dial(config.edge, `/machines/socket?model=${encodeURIComponent(model)}`, hubFrameSchema, {
    onFrame: ({ threads }) => threads.forEach((threadId) => pool.attach(threadId)),
    onOpen(): void {
      if (link === "starting") report({ kind: "ready", usesSpare: workplace.agentDir === config.spareAgentDir });
      else log.info("Connected to the edge again.");
      link = "up";
    },
    onClose(): void {
      if (link !== "up") return;
      link = "down";
      log.info("Lost the edge. Runs go on, and the worker is reconnecting.");
    },
    onRefused(status): void {
      const sentence = REFUSALS[status];
      if (sentence) report({ kind: "unfit", sentence });
    },
  });

  return async () => {
    link = "closed";
    control.close();
    await pool.close();
    unlock();
  };
}

async function findWorkplace({
  folder,
  spareAgentDir,
}: WorkerConfig): Promise<{ workplace: Workplace; model: string }> {
  for (const agentDir of spareAgentDir ? [getAgentDir(), spareAgentDir] : [getAgentDir()]) {
    const model = await defaultModel({ folder, agentDir });
    if (model !== null) return { workplace: { folder, agentDir }, model };
  }
  throw new SetupError(
    "pi has no model: run `npx pi` and use /login, or set a provider's key such as ANTHROPIC_API_KEY.",
  );
}
