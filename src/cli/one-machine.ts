/** Edge and worker on one machine. */
import { openHome } from "../host/home.ts";
import { createLog } from "../host/log.ts";
import type { EdgeBundle } from "./edge-bundle.ts";
import { type Joined, joinEdge, newSecret, profileOf } from "./join.ts";
import type { Defer, Running } from "./lifetime.ts";
import type { LocalEdge } from "./local-edge.ts";
import { fileOrigins, type Settings } from "./settings.ts";
import { workerEnvironment, WorkerProcess } from "./worker-process.ts";
import type { Projects } from "./projects.ts";

export interface OneMachine extends Joined, Required<Running> {
  readonly usesFallback: boolean;
  readonly worker: WorkerProcess;
  /** Stops the edge, and after `whileDown` starts it on the same port and data. Make one call at a time. */
  readonly restartEdge: (whileDown: () => Promise<void>) => Promise<void>;
}

export interface Work {
  readonly projects: Projects;
  /** The rest is for the playground. */
  readonly fallbackAgentDir?: string;
  readonly isProbed?: boolean;
  readonly bundle?: EdgeBundle;
}

/** `check` runs while pi and Miniflare load. If it throws, no edge is started. */
export async function startOneMachine(
  settings: Settings,
  { bundle, ...work }: Work,
  defer: Defer,
  check?: () => Promise<void>,
): Promise<OneMachine> {
  const home = openHome(settings.TILLER_HOME);
  const log = createLog("tiller", settings.TILLER_LOG);
  const worker = new WorkerProcess(workerEnvironment(process.env, [settings.DISCORD_BOT_TOKEN]), log);
  defer(() => worker.stop());

  const [{ startLocalEdge }] = await Promise.all([import("./local-edge.ts"), check?.()]);
  const code = newSecret();
  const edgeLog = createLog("edge", settings.TILLER_LOG);
  const startEdge = (port: number): Promise<LocalEdge> =>
    startLocalEdge({ settings: { ...settings, TILLER_JOIN_CODE: code }, home, port, log: edgeLog, bundle });
  let edge: LocalEdge | null = await startEdge(settings.TILLER_PORT);
  const { url } = edge;
  defer(() => worker.stop().then(() => edge?.stop()));

  const join = (): Promise<Joined> => joinEdge(home, url, "local", { ...profileOf(settings, work.projects), code });
  const joined = await join();
  const { usesFallback } = await worker.start({
    ...work,
    edge: joined.edge,
    home: home.root,
    logLevel: settings.TILLER_LOG,
    fileOrigins: fileOrigins(settings),
  });
  return {
    ...joined,
    usesFallback,
    worker,
    fault: worker.fatalError,
    drain: () => worker.drain(settings.TILLER_DRAIN_SECONDS),
    async restartEdge(whileDown): Promise<void> {
      await edge?.stop();
      edge = null;
      await whileDown();
      edge = await startEdge(Number(new URL(url).port));
      // Joining wakes the Gateway at once. Its alarm would too, but later.
      await join();
    },
  };
}
