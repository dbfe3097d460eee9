import assert from "node:assert/strict";
import { basename, join } from "node:path";
import { after, afterEach } from "node:test";
import { buildEdge } from "../../src/cli/edge-bundle.ts";
import { joinEdge, newSecret } from "../../src/cli/join.ts";
import { startLocalEdge } from "../../src/cli/local-edge.ts";
import { WorkerProcess } from "../../src/cli/worker-process.ts";
import { openHome } from "../../src/host/home.ts";
import { createLog } from "../../src/host/log.ts";
import { edgeSettingsSchema, parseSettings } from "../../src/protocol/settings.ts";
import { obliging } from "./basics.ts";
import { startProxy } from "./proxy.ts";
import { startStage } from "./stage.ts";

function projectAt(usual, { folder = usual, ...more }) {
  return {
    name: basename(folder),
    folder,
    worktree: false,
    approvals: false,
    approvalMinutes: 60,
    spendCap: 0,
    ...more,
  };
}

/** The real edge in workerd and a real worker with real pi, on a stage. Unless it `isPublic`, interactions use the Gateway. */
export async function startSystem({
  settings = {},
  isPublic = true,
  pool,
  env = {},
  projectsIn = () => [{}],
  ...stageOptions
} = {}) {
  const system = await startStage(stageOptions);
  const { discord } = system;
  const logLevel = process.env.TILLER_LOG ?? "silent";
  const log = createLog("test", logLevel);
  const home = openHome(system.home);
  const newWorker = () => new WorkerProcess({ ...system.env, ...env }, log);
  const firstWorker = newWorker();
  const projects = projectsIn(system).map((given) => projectAt(system.folder, given));
  const bundle = await buildEdge(join(import.meta.dirname, "probed-edge.ts"));
  const joinCode = newSecret();
  const given = {
    DISCORD_BOT_TOKEN: discord.world.botToken,
    DISCORD_API_URL: discord.url,
    TILLER_JOIN_CODE: joinCode,
    TILLER_DISCORD_RATE: String(discord.buckets.limits.global.calls),
  };
  const proxy = await startProxy(() => Number(new URL(system.edge.url).port), system.watch.changed);

  Object.assign(system, {
    joinCode,
    proxy,
    async startEdge(more = {}, joins = true) {
      const all = parseSettings(edgeSettingsSchema, { ...given, ...settings, ...more });
      system.edge = await startLocalEdge({ settings: all, home, port: 0, log, bundle });
      if (isPublic) discord.client.endpoint = `${system.edge.url}/interactions`;
      // As `tiller start` does. A deployed Gateway object is woken by its alarm instead.
      if (joins)
        system.joined = await joinEdge(home, system.edge.url, "local", {
          name: "laptop",
          projects: projects.map(({ name }) => name),
          users: [],
          code: joinCode,
        });
    },
    async restartEdge(more, joins) {
      await system.edge.stop();
      await system.startEdge(more, joins);
    },
    async startWorker(worker = newWorker()) {
      system.worker = worker;
      const edge = { url: proxy.url, token: system.token };
      await worker.start({
        edge,
        home: home.root,
        projects,
        logLevel,
        pool,
        fileOrigins: [new URL(discord.url).origin],
      });
    },
    /** It is started again, as under `tiller start`. */
    killWorker: () => process.kill(system.worker.pid, "SIGKILL"),
    probe: async (thread) => (await fetch(`${system.edge.url}/probe?id=${thread.id}`)).json(),
    async stop() {
      await system.worker.stop();
      await Promise.all([system.edge.stop(), proxy.stop()]);
      await system.clear();
    },
  });
  await system.startEdge();
  system.token = system.joined.edge.token;
  await system.startWorker(firstWorker);
  return system;
}

/** One system for a test file. After each test, the bot must have done nothing that Discord refuses. */
export async function useSystem(options) {
  const system = await startSystem(options);
  afterEach(() => {
    system.script = obliging;
    system.discord.interfere = null;
    assert.deepEqual(system.discord.world.violations.splice(0), []);
  });
  after(() => system.stop());
  return system;
}
