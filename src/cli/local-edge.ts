/** The edge in an embedded workerd, on loopback, with its objects stored in the home. */
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { convertV4MiniflareOptions, Miniflare, NoOpLog } from "miniflare";
import type { Home } from "../host/home.ts";
import { takeLock } from "../host/lock.ts";
import type { Log } from "../host/log.ts";
import { killRecordedProcesses, listProcesses } from "../host/processes.ts";
import { type EdgeSettings, edgeSettingsSchema, SetupError } from "../protocol/settings.ts";
import { loadEdge, type EdgeBundle } from "./edge-bundle.ts";

const HOST = "127.0.0.1";
/** A process that was just killed may hold its port a little longer. */
const DYING_MS = 5_000;

export interface LocalEdgeOptions {
  readonly settings: EdgeSettings;
  readonly home: Home;
  readonly port: number;
  readonly log: Log;
  /** In place of the one that `wrangler.toml` names. */
  readonly bundle?: EdgeBundle | undefined;
}

export interface LocalEdge {
  readonly url: string;
  readonly miniflare: Miniflare;
  stop(): Promise<void>;
}

export async function startLocalEdge(options: LocalEdgeOptions): Promise<LocalEdge> {
  const { home, port } = options;
  const unlock = takeLock(home.edgeLock);
  if (!unlock) throw new SetupError(`Another tiller is using ${home.root}: stop it, or set another TILLER_HOME.`);
  let miniflare: Miniflare | undefined;
  const stop = async (): Promise<void> => {
    await miniflare?.dispose().catch(() => {});
    unlock();
  };
  try {
    // workerd outlives a killed parent, and would keep the port and the data.
    const patienceMs = killRecordedProcesses(home.edgePids) > 0 ? DYING_MS : 0;
    const [bundle] = await Promise.all([options.bundle ?? loadEdge(), checkPort(port, Date.now() + patienceMs)]);
    const before = workerdIds();
    const mark = (): void => {
      for (const pid of workerdIds()) if (!before.includes(pid)) writeFileSync(join(home.edgePids, String(pid)), "");
    };
    miniflare = withOurSignals(() => createMiniflare(bundle, options, mark));
    const { origin } = await miniflare.ready;
    mark();
    return { url: origin, miniflare, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

function createMiniflare(bundle: EdgeBundle, options: LocalEdgeOptions, onRestart: () => void): Miniflare {
  const { settings, home, port, log } = options;
  const keys = Object.keys(edgeSettingsSchema.entries) as (keyof EdgeSettings)[];
  return new Miniflare(
    convertV4MiniflareOptions({
      ...bundle,
      modules: true,
      bindings: { ...Object.fromEntries(keys.map((key) => [key, String(settings[key] ?? "")])), ...bundle.bindings },
      host: HOST,
      port,
      cf: false,
      telemetry: { enabled: false },
      resourcePersistencePath: home.edgeData,
      unsafeHandleRuntimeRestart: onRestart,
      log: new NoOpLog(),
      handleStructuredLogs: ({ level, message }) =>
        log[level === "error" || level === "warn" ? level : "debug"](message),
    }),
  );
}

/** Miniflare answers a signal by exiting on the spot, before the worker has ended its commands. */
function withOurSignals<T>(create: () => T): T {
  const ours = (["SIGINT", "SIGTERM", "SIGHUP"] as const).map((signal) => [signal, process.listeners(signal)] as const);
  const created = create();
  for (const [signal, listeners] of ours) {
    for (const listener of process.listeners(signal)) if (!listeners.includes(listener)) process.off(signal, listener);
  }
  return created;
}

function workerdIds(): number[] {
  return listProcesses()
    .filter(({ parent, command }) => parent === process.pid && command.endsWith("workerd"))
    .map(({ pid }) => pid);
}

async function checkPort(port: number, until: number): Promise<void> {
  const probe = createServer().listen(port, HOST);
  try {
    await once(probe, "listening");
  } catch (error) {
    if (Date.now() < until) return pause(20).then(() => checkPort(port, until));
    const cause = (error as NodeJS.ErrnoException).code === "EADDRINUSE" ? "is in use" : "cannot be opened";
    throw new SetupError(`Port ${port} ${cause}: set TILLER_PORT to a free one, or stop the program that holds it.`);
  }
  await once(probe.close(), "close");
}
