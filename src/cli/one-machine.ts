/** Edge and worker on one machine. */
import { openHome } from "../host/home.ts";
import { createLog } from "../host/log.ts";
import { type Joined, joinEdge, newSecret, profileOf } from "./join.ts";
import type { Defer, Running } from "./lifetime.ts";
import { fileOrigins, type Settings } from "./settings.ts";
import { workerEnvironment, WorkerProcess } from "./worker-process.ts";
import type { Projects } from "./projects.ts";

export interface OneMachine extends Joined, Required<Running> {
  readonly usesSpare: boolean;
}

/** `check` runs while pi and Miniflare load. If it throws, no edge is started. */
export async function startOneMachine(
  settings: Settings,
  work: { readonly projects: Projects; readonly spareAgentDir?: string },
  defer: Defer,
  check?: () => Promise<void>,
): Promise<OneMachine> {
  const home = openHome(settings.TILLER_HOME);
  const log = createLog("tiller", settings.TILLER_LOG);
  const worker = new WorkerProcess(workerEnvironment(process.env, [settings.DISCORD_BOT_TOKEN]), log);
  defer(() => worker.stop());

  const [{ startLocalEdge }] = await Promise.all([import("./local-edge.ts"), check?.()]);
  const code = newSecret();
  const edge = await startLocalEdge({
    settings: { ...settings, TILLER_JOIN_CODE: code },
    home,
    port: settings.TILLER_PORT,
    log: createLog("edge", settings.TILLER_LOG),
  });
  defer(() => worker.stop().then(() => edge.stop()));

  const joined = await joinEdge(home, edge.url, "local", { ...profileOf(settings, work.projects), code });
  const { usesSpare } = await worker.start({
    ...work,
    edge: joined.edge,
    home: home.root,
    logLevel: settings.TILLER_LOG,
    fileOrigins: fileOrigins(settings),
  });
  return { ...joined, usesSpare, fault: worker.unfit, drain: () => worker.drain(settings.TILLER_DRAIN_SECONDS) };
}
