/** `tiller doctor`. It changes nothing, either at Discord or on this machine. */
import { statSync } from "node:fs";
import { execa } from "execa";
import { settingsFile, workerStatusFile } from "../host/home.ts";
import { isRunning } from "../host/processes.ts";
import { readWorkerStatus } from "../host/worker-status.ts";
import { SetupError } from "../protocol/settings.ts";
import { describeError } from "../protocol/text.ts";
import { commandDefinitions } from "./bot-requirements.ts";
import { Bot } from "./bot.ts";
import * as checks from "./doctor-checks.ts";
import { type CheckResult, failed, ok, skipped } from "./doctor-checks.ts";
import { fetchHealth } from "./health.ts";
import { runOnce } from "./lifecycle.ts";
import { defaultModelName, examineSandbox } from "./machine-checks.ts";
import { useProxy } from "./proxy.ts";
import { edgeOrigin, readSettings, type Settings } from "./settings.ts";
import { printStatus } from "./status-line.ts";

const CHECK_NAMES = [
  "node",
  "settings",
  "token",
  "intent",
  "permissions",
  "commands",
  "endpoint",
  "edge",
  "clock",
  "machines",
  "git",
  "model",
  "sandbox",
] as const;
type CheckResults = Partial<Record<(typeof CHECK_NAMES)[number], CheckResult>>;

export function doctor(options: { readonly json?: boolean }): Promise<void> {
  return runOnce(async () => {
    const results = await runChecks();
    const notRun = skipped(`This needs the ${results.token ? "bot token" : "settings"}.`);
    const all = CHECK_NAMES.map((name) => ({ name, ...(results[name] ?? notRun) }));
    const isHealthy = all.every(({ status }) => status !== "failed");
    if (options.json) console.log(JSON.stringify({ ok: isHealthy, checks: all }, null, 2));
    else for (const { name, status, message } of all) printStatus(status, `${name.padEnd(12)}${message}`);
    return isHealthy ? 0 : 1;
  });
}

function toFailure(error: unknown): CheckResult {
  return failed(
    error instanceof SetupError ? error.message : `The check could not run (${describeError(error)}): try again.`,
  );
}

async function runChecks(): Promise<CheckResults> {
  const git = await execa("git", ["version"], { reject: false });
  // The Node check always passes here: on a Node that is too old, bin/tiller.js reports the failure and never loads
  // this module.
  const basics = { node: ok(process.versions.node), git: checks.checkGit(git.failed ? null : git.stdout) };
  try {
    await useProxy();
    return { ...basics, ...(await runChecksWith(readSettings(process.env))) };
  } catch (error) {
    return { ...basics, settings: toFailure(error) };
  }
}

async function runChecksWith(settings: Settings): Promise<CheckResults> {
  const { TILLER_EDGE_URL: deployed, TILLER_HOME: home } = settings;
  const url = deployed === undefined ? findLocalEdge(settings) : edgeOrigin(deployed);
  const [{ clockAheadMs, ...botResults }, health] = await Promise.all([
    runBotChecks(settings),
    url === null ? ({ kind: "unreachable" } as const) : fetchHealth(url),
  ]);
  const file = settingsFile(home);
  return {
    ...botResults,
    settings: checks.checkSettings(settings, file, statSync(file, { throwIfNoEntry: false })?.mode ?? null),
    edge: checks.checkEdge(url ?? "The local edge", health, deployed !== undefined),
    clock: checks.checkClock(clockAheadMs ?? (deployed && health.kind === "up" ? health.clockAheadMs : null)),
    machines: checks.checkMachines(health),
    model: await defaultModelName(settings).then(checks.checkModel, toFailure),
    sandbox: checks.checkSandbox(await examineSandbox(settings)),
  };
}

/** With port 0, the edge takes a free port at each start, and only the running worker's status has it. */
function findLocalEdge({ TILLER_PORT: port, TILLER_HOME: root }: Settings): string | null {
  if (port !== 0) return `http://127.0.0.1:${port}`;
  const status = readWorkerStatus({ workerStatus: workerStatusFile(root) });
  return status && isRunning(status.pid) ? status.edge : null;
}

async function runBotChecks(settings: Settings): Promise<CheckResults & { readonly clockAheadMs?: number | null }> {
  if (!settings.DISCORD_BOT_TOKEN && settings.TILLER_EDGE_URL)
    return { token: skipped("The edge has it, and a worker needs none.") };
  try {
    const bot = new Bot(settings);
    const application = await bot.application();
    const { id, name } = application;
    return {
      clockAheadMs: bot.clockAheadMs,
      token: ok(`It belongs to ${name}.`),
      intent: checks.checkIntent(application, settings),
      endpoint: checks.checkEndpoint(application, settings),
      permissions: await bot.servers().then((servers) => checks.checkPermissions(id, servers), toFailure),
      commands: await bot
        .commands(id)
        .then(async (stored) => checks.checkCommands(await commandDefinitions(), stored), toFailure),
    };
  } catch (error) {
    return { token: toFailure(error) };
  }
}
