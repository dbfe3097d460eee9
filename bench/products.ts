/** pi-tiller and the in-process bot, each started against the stand-ins, behind one interface. */
import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { commandDefinitions } from "../src/cli/bot-requirements.ts";
import { buildEdge } from "../src/cli/edge-bundle.ts";
import { joinEdge, newSecret } from "../src/cli/join.ts";
import { startLocalEdge } from "../src/cli/local-edge.ts";
import { projectsOf } from "../src/cli/projects.ts";
import { readSettings } from "../src/cli/settings.ts";
import { WorkerProcess } from "../src/cli/worker-process.ts";
import { type Home, openHome } from "../src/host/home.ts";
import { createLog } from "../src/host/log.ts";
import { PACKAGE_ROOT } from "../src/host/package-files.ts";
import { commandsForm, parseForm } from "../src/playground/discord/forms.ts";
import type { RateLimits } from "../src/playground/discord/rate-limits.ts";
import type { Channel } from "../src/playground/discord/world.ts";
import type { EdgeAddress } from "../src/worker/supervisor/edge-socket.ts";
import type { PoolLimits } from "../src/worker/supervisor/eviction.ts";
import { type Harness, Server } from "./harness.ts";

export const TILLER = "pi-tiller";
export const PI_CLI = join(PACKAGE_ROOT, "node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js");

export interface Product {
  readonly name: string;
  readonly server: Server;
  /** The folder of pi's session files. */
  readonly sessions: string;
  /** Kills the process that holds pi, and starts it again. */
  restart(): Promise<void>;
}

export interface EdgeOptions {
  /** A file in `bench/edge`, in place of the edge's own entry. */
  readonly entry?: "metered";
  readonly gateway?: "on" | "off";
  /** By default, Discord's stand-in has no rate limits. */
  readonly limits?: RateLimits;
}

export interface Edge extends EdgeAddress {
  readonly server: Server;
  readonly home: Home;
}

const log = createLog("bench", "error");

/** Starts an edge with an endpoint URL, as a deployed edge has. */
export async function startEdge(harness: Harness, { entry, gateway = "on", limits }: EdgeOptions = {}): Promise<Edge> {
  const server = await Server.start(harness, limits);
  const { world, client, url: api } = server.discord;
  const home = openHome(mkdtempSync(join(harness.root, "home-")));
  const code = newSecret();
  const settings = readSettings({
    TILLER_HOME: home.root,
    DISCORD_BOT_TOKEN: world.botToken,
    DISCORD_PUBLIC_KEY: world.publicKey,
    DISCORD_API_URL: api,
    TILLER_JOIN_CODE: code,
    TILLER_GATEWAY: gateway,
    ...(!limits && { TILLER_DISCORD_RATE: "100000" }),
  });
  const bundle = await buildEdge(entry && join(import.meta.dirname, "edge", `${entry}.ts`));
  const local = await startLocalEdge({ settings, home, port: 0, log, bundle });
  harness.defer(() => local.stop());
  client.endpoint = `${local.url}/interactions`;
  const { edge } = await joinEdge(home, local.url, "local", { name: "bench", projects: ["project"], users: [], code });
  if (gateway === "on") await server.discord.gateway.connected();
  return { ...edge, server, home };
}

export interface Tiller extends Product, Edge {
  readonly worker: WorkerProcess;
}

export interface TillerOptions extends EdgeOptions {
  /** The project's check. */
  readonly check?: string;
  /** Runs when the edge is up, and no worker is connected yet. */
  readonly beforeWorker?: (edge: Edge) => Promise<void>;
  readonly pool?: Partial<PoolLimits>;
  readonly sandbox?: "on" | "off";
  readonly worktree?: "on" | "off";
}

/** What the goals for memory apply to, and what a plain clone is. */
export const IN_PLACE = { sandbox: "off", worktree: "off" } as const;

/** Settings that `options` does not name have their defaults. */
export async function startTiller(harness: Harness, options: TillerOptions = {}): Promise<Tiller> {
  const worker = new WorkerProcess(harness.env, log);
  const edge = await startEdge(harness, options);
  harness.defer(() => worker.stop());
  const { home, url, token } = edge;
  const projects = projectsOf(
    readSettings({
      TILLER_HOME: home.root,
      TILLER_SANDBOX: options.sandbox,
      TILLER_WORKTREE: options.worktree,
    }),
    [harness.folder],
  );
  mkdirSync(home.sessions);
  await options.beforeWorker?.(edge);
  await worker.start({
    edge: { url, token },
    home: home.root,
    projects: [{ ...projects[0], check: options.check }],
    logLevel: "error",
    fileOrigins: [],
    preparesWorktrees: true,
    pool: options.pool,
  });
  return {
    ...edge,
    name: TILLER,
    sessions: home.sessions,
    worker,
    async restart(): Promise<void> {
      if (worker.pid) process.kill(worker.pid, "SIGKILL");
      await once(worker, "exit");
    },
  };
}

export async function startBot(harness: Harness): Promise<Product> {
  const server = await Server.start(harness);
  const { world, url } = server.discord;
  world.commands = parseForm(commandsForm, await commandDefinitions());
  const sessions = mkdtempSync(join(harness.root, "bot-"));
  const spawn = (): ChildProcess =>
    fork(join(import.meta.dirname, "in-process-bot.ts"), [url, world.botToken, harness.folder, sessions], {
      env: harness.env,
    });
  let child = spawn();
  const kill = async (): Promise<void> => {
    if (child.kill("SIGKILL")) await once(child, "exit");
  };
  harness.defer(kill);
  await once(child, "message");
  return {
    name: "in-process bot",
    server,
    sessions,
    restart: () => kill().then(() => void (child = spawn())),
  };
}

export function worktreeOf({ home }: Tiller, thread: Channel): string {
  return realpathSync(join(home.worktrees, thread.id));
}
