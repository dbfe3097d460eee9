/** Runs the edge in an embedded workerd, on loopback, with its Durable Objects stored in the home. */
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Miniflare, MiniflareOptions } from "miniflare";
import type { Home } from "../host/home.ts";
import { takeLock } from "../host/lock.ts";
import type { Log } from "../host/log.ts";
import { killRecordedProcesses, listProcesses } from "../host/processes.ts";
import { hasProxy } from "../host/proxy.ts";
import { type EdgeSettings, edgeSettingsSchema, SetupError } from "../protocol/settings.ts";
import { type EdgeBundle, loadEdge } from "./edge-bundle.ts";
import { miniflare as library } from "./miniflare.ts";
import { sendThroughProxy, watchWallClock, writeEdgeCertificates } from "./workerd-host.ts";

const HOST = "127.0.0.1";
/** How long to wait for the port after killing a leftover workerd, which may hold it a little longer. */
const PORT_RELEASE_MS = 5_000;

export interface LocalEdgeOptions {
  readonly settings: EdgeSettings;
  readonly home: Home;
  readonly port: number;
  readonly log: Log;
  /** Replaces the standard edge bundle. */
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
  let stopWatching = (): void => {};
  let restarted = Promise.resolve();
  const stop = async (): Promise<void> => {
    stopWatching();
    await restarted;
    await miniflare?.dispose().catch(() => {});
    unlock();
  };
  try {
    // workerd survives when its parent is killed, and would keep holding the port and the storage.
    const portWaitMs = killRecordedProcesses(home.edgePids) > 0 ? PORT_RELEASE_MS : 0;
    const [bundle] = await Promise.all([options.bundle ?? loadEdge(), checkPort(port, Date.now() + portWaitMs)]);
    const before = workerdPids();
    const recordPids = (): void => {
      for (const pid of workerdPids()) if (!before.includes(pid)) writeFileSync(join(home.edgePids, String(pid)), "");
    };
    const optionsFor = (ownPort: number): MiniflareOptions =>
      miniflareOptions(bundle, { ...options, port: ownPort }, recordPids);
    const started = (miniflare = withoutNewSignalHandlers(() => new library.Miniflare(optionsFor(port))));
    const { origin, port: actualPort } = await started.ready;
    recordPids();
    stopWatching = watchWallClock(() => {
      options.log.info("The machine has slept, so the edge restarts to set its alarms again.");
      restarted = restarted
        .then(() => started.setOptions(optionsFor(Number(actualPort))))
        .then(recordPids)
        .catch((error: unknown) => options.log.error(error, "The edge did not restart: restart tiller."));
    });
    return { url: origin, miniflare, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

function miniflareOptions(bundle: EdgeBundle, options: LocalEdgeOptions, onRestart: () => void): MiniflareOptions {
  const { settings, home, port, log } = options;
  const keys = Object.keys(edgeSettingsSchema.entries) as (keyof EdgeSettings)[];
  return library.convertV4MiniflareOptions({
    ...bundle,
    modules: true,
    bindings: { ...Object.fromEntries(keys.map((key) => [key, String(settings[key] ?? "")])), ...bundle.bindings },
    host: HOST,
    port,
    cf: false,
    // With its default, Miniflare also adds a CF-Worker header, which tells Discord that Cloudflare made the call.
    stripCfConnectingIp: false,
    ...(hasProxy(process.env) && { outboundService: sendThroughProxy }),
    telemetry: { enabled: false },
    resourcePersistencePath: home.edgeData,
    unsafeRuntimeEnv: writeEdgeCertificates(home),
    unsafeHandleRuntimeRestart: onRestart,
    log: new library.NoOpLog(),
    handleStructuredLogs: ({ level, message }) => log[level === "error" || level === "warn" ? level : "debug"](message),
  });
}

/**
 * Removes the signal handlers that `create` adds. Miniflare's handlers exit the process immediately, before the worker
 * has stopped the commands that pi is running.
 */
function withoutNewSignalHandlers<T>(create: () => T): T {
  const existing = (["SIGINT", "SIGTERM", "SIGHUP"] as const).map(
    (signal) => [signal, process.listeners(signal)] as const,
  );
  const created = create();
  for (const [signal, listeners] of existing) {
    for (const listener of process.listeners(signal)) if (!listeners.includes(listener)) process.off(signal, listener);
  }
  return created;
}

function workerdPids(): number[] {
  return listProcesses()
    .filter(({ parent, command }) => parent === process.pid && command.endsWith("workerd"))
    .map(({ pid }) => pid);
}

async function checkPort(port: number, deadline: number): Promise<void> {
  const probe = createServer().listen(port, HOST);
  try {
    await once(probe, "listening");
  } catch (error) {
    if (Date.now() < deadline) return sleep(20).then(() => checkPort(port, deadline));
    const cause = (error as NodeJS.ErrnoException).code === "EADDRINUSE" ? "is in use" : "cannot be opened";
    throw new SetupError(`Port ${port} ${cause}: set TILLER_PORT to a free one, or stop the program that holds it.`);
  }
  await once(probe.close(), "close");
}
