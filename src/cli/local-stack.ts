/** Runs an edge and a worker together on this machine. */
import { openHome } from "../host/home.ts";
import type { WorkerConfig } from "../worker/supervisor/ipc.ts";
import type { EdgeBundle } from "./edge-bundle.ts";
import { type Fetch, type Joined, joinEdge, newSecret, profileOf } from "./join.ts";
import type { Defer, Running } from "./lifecycle.ts";
import type { LocalEdge } from "./local-edge.ts";
import { openLog } from "./log.ts";
import type { Projects } from "./projects.ts";
import { ServedProjects } from "./served-projects.ts";
import { withServiceVariables } from "./service-variables.ts";
import type { Settings } from "./settings.ts";
import { workerConfigOf, workerEnvironment, WorkerProcess } from "./worker-process.ts";

export interface LocalStack extends Joined, Required<Running> {
  readonly worker: WorkerProcess;
  readonly served: ServedProjects;
  /** What the worker reported when it first connected. */
  readonly workerInfo: Awaited<ReturnType<WorkerProcess["start"]>>;
  readonly stopEdge: () => Promise<void>;
  /** Starts a stopped edge on the same port and storage. Calls to `stopEdge` and `startEdge` must not overlap. */
  readonly startEdge: () => Promise<Joined>;
}

export interface LocalStackOptions {
  readonly projects: Projects;
  /** Runs while Miniflare loads. If it throws, no edge is started. */
  readonly check?: () => Promise<void>;
  /** Replaces the standard edge bundle. */
  readonly bundle?: EdgeBundle;
  /** Is added to the worker's configuration. */
  readonly workerConfig?: Partial<WorkerConfig>;
}

export async function startLocalStack(
  settings: Settings,
  { projects, check, bundle, workerConfig }: LocalStackOptions,
  defer: Defer,
): Promise<LocalStack> {
  const home = openHome(settings.TILLER_HOME);
  const code = newSecret();
  const log = openLog("tiller", settings, [code]);
  let port = settings.TILLER_PORT;
  const join = (current: Projects, send?: Fetch): Promise<Joined> =>
    joinEdge(home, `http://127.0.0.1:${port}`, "local", { ...profileOf(settings, current), code }, send);
  const served = new ServedProjects({ settings, initial: projects, log, announce: join });
  const worker = new WorkerProcess(
    workerEnvironment(withServiceVariables(settings, process.env), [settings.DISCORD_BOT_TOKEN]),
    log,
  );
  let edge: LocalEdge | null = null;
  const stopEdge = async (): Promise<void> => {
    await edge?.stop();
    edge = null;
  };
  defer(() => worker.stop().then(stopEdge));

  const loaded = Promise.all([import("./local-edge.ts"), check?.()]);
  const edgeLog = openLog("edge", settings);
  const startEdge = async (): Promise<Joined> => {
    const [{ startLocalEdge }] = await loaded;
    edge = await startLocalEdge({
      settings: { ...settings, TILLER_JOIN_CODE: code },
      home,
      port,
      log: edgeLog,
      bundle,
    });
    port = Number(new URL(edge.url).port);
    // Joining also wakes the Gateway object immediately. After a restart its alarm would wake it too, but later.
    // Miniflare's `fetch` is loaded already, and loading Node's own would slow the start down.
    return join(served.current, (await import("./miniflare.ts")).miniflare.fetch);
  };

  const joining = startEdge();
  const workerInfo = await worker.start(
    {
      ...workerConfigOf(settings, code),
      edge: joining.then((joined) => joined.edge),
      projects: served.current,
      ...workerConfig,
    },
    served,
  );
  const drain = (): Promise<void> => worker.drain(settings.TILLER_DRAIN_SECONDS);
  return { ...(await joining), worker, served, workerInfo, fatalError: worker.fatalError, drain, stopEdge, startEdge };
}
