import assert from "node:assert/strict";
import { basename } from "node:path";
import { after, afterEach } from "node:test";
import { joinEdge, newSecret } from "../../src/cli/join.ts";
import { startLocalEdge } from "../../src/cli/local-edge.ts";
import { ServedProjects } from "../../src/cli/served-projects.ts";
import { WorkerProcess } from "../../src/cli/worker-process.ts";
import { openHome } from "../../src/host/home.ts";
import { createLog } from "../../src/host/log.ts";
import { edgeSettingsSchema, parseSettings } from "../../src/protocol/settings.ts";
import { echoScript } from "./basics.ts";
import { loadProbedEdge } from "./edge-bundle.ts";
import { startProxy } from "./proxy.ts";
import { startHarness } from "./harness.ts";

function projectAt(defaultFolder, { folder = defaultFolder, ...more }) {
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

/**
 * Starts the real edge in workerd and a real worker with real pi, against the stand-ins. With `isPublic` false the edge
 * has no endpoint URL, so interactions arrive over the Gateway. With `hasProjectRoot`, `/project` works under
 * `system.projectRoot`, and the projects that it adds get `workerSettings`.
 * Preparing a worktree after each new thread would double the work of most tests, so that needs `preparesWorktrees`.
 * `prepare` runs before the worker starts, and may return variables for its environment.
 */
export async function startSystem({
  settings = {},
  isPublic = true,
  pool,
  preparesWorktrees,
  pullRequestPollMs,
  transcription,
  tunnel,
  env = {},
  projectsIn = () => [{}],
  hasProjectRoot = false,
  workerSettings = {},
  prepare = () => {},
  ...harnessOptions
} = {}) {
  const system = await startHarness(harnessOptions);
  const { discord } = system;
  const logLevel = process.env.TILLER_LOG ?? "silent";
  const log = createLog("test", logLevel);
  const home = openHome(system.home);
  const preparedEnv = await prepare(system);
  const newWorker = () => new WorkerProcess({ ...system.env, ...env, ...preparedEnv }, log);
  const firstWorker = newWorker();
  const projects = projectsIn(system).map((given) => projectAt(system.folder, given));
  const bundle = await loadProbedEdge();
  const joinCode = newSecret();
  const projectRoot = hasProjectRoot ? `${system.root}/code` : undefined;
  const join = (current) =>
    joinEdge(home, system.edge.url, "local", {
      name: "laptop",
      projects: current.map(({ name }) => name),
      users: [],
      guardedProjects: current.flatMap(({ name, sandbox, approvals }) => (sandbox || approvals ? name : [])),
      timeZone: "Asia/Tokyo",
      code: joinCode,
    });
  // The changes that `/project` has saved are read at each start, as the CLI does.
  const serve = () =>
    new ServedProjects({
      settings: { TILLER_HOME: home.root, projects: [], ...workerSettings },
      initial: projects,
      log,
      announce: join,
    });
  const given = {
    DISCORD_BOT_TOKEN: discord.world.botToken,
    DISCORD_API_URL: discord.url,
    TILLER_JOIN_CODE: joinCode,
    TILLER_DISCORD_RATE: String(discord.buckets.limits.global.calls),
  };
  const proxy = await startProxy(() => Number(new URL(system.edge.url).port), system.watch.changed);

  Object.assign(system, {
    joinCode,
    projectRoot,
    proxy,
    /** `TILLER_TUNNEL`, for the next `startWorker`. */
    tunnel,
    /** The edge's timeouts that the current test has shortened. */
    timeouts: null,
    /** Overrides entries of src/edge/runtime/timeouts.ts, across restarts of the edge. `null` restores them all. */
    async setTimeouts(overrides) {
      system.timeouts = overrides;
      const body = JSON.stringify(overrides ?? {});
      const response = await fetch(`${system.edge.url}/timeouts`, { method: "POST", body });
      if (!response.ok) throw new Error(await response.text());
    },
    async startEdge(more = {}, joins = true) {
      const all = parseSettings(edgeSettingsSchema, { ...given, ...settings, ...more });
      system.edge = await startLocalEdge({ settings: all, home, port: 0, log, bundle });
      if (system.timeouts) await system.setTimeouts(system.timeouts);
      if (isPublic) discord.client.endpoint = `${system.edge.url}/interactions`;
      // Joining wakes the Gateway object, as under `tiller start`. After a deploy, only its alarm wakes it.
      if (joins) system.joined = await join(serve().current);
    },
    async restartEdge(more, joins) {
      await system.edge.stop();
      await system.startEdge(more, joins);
    },
    /** Restarts the edge with these settings, which then stay for every later start. */
    async changeSettings(changes) {
      settings = { ...settings, ...changes };
      await system.restartEdge();
      await discord.gateway.connected();
    },
    async startWorker(worker = newWorker()) {
      system.worker = worker;
      const edge = { url: proxy.url, token: system.token };
      const served = serve();
      await worker.start(
        {
          edge,
          home: home.root,
          projects: served.current,
          projectRoot,
          logLevel,
          pool,
          preparesWorktrees,
          pullRequestPollMs,
          transcription,
          tunnel: system.tunnel,
          timeZone: "Asia/Tokyo",
          fileOrigins: [new URL(discord.url).origin],
        },
        served,
      );
    },
    /** Kills the worker, which is then restarted automatically, as under `tiller start`. */
    killWorker: () => process.kill(system.worker.pid, "SIGKILL"),
    probe: async (thread) => (await fetch(`${system.edge.url}/probe?id=${thread.id}`)).json(),
    async stop() {
      await system.worker.stop();
      await Promise.all([system.edge.stop(), proxy.stop()]);
      await system.dispose();
    },
  });
  await system.startEdge();
  system.token = system.joined.edge.token;
  await system.startWorker(firstWorker);
  return system;
}

/**
 * Starts one system for all tests in this process. After each test it resets the model's script and requests, Discord's
 * injected failures and the edge's timeouts, and asserts that the bot made no call that Discord would reject.
 */
export async function useSystem(options) {
  const system = await startSystem(options);
  afterEach(async () => {
    system.script = echoScript;
    system.requests = [];
    system.discord.intercept = null;
    if (system.timeouts) await system.setTimeouts(null);
    assert.deepEqual(system.discord.world.violations.splice(0), []);
  });
  after(() => system.stop());
  return system;
}
