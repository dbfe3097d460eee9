/** `tiller doctor`. It changes nothing, at Discord or here. */
import { statSync } from "node:fs";
import { execa } from "execa";
import { settingsFile } from "../host/home.ts";
import { SetupError } from "../protocol/settings.ts";
import { describeError } from "../protocol/text.ts";
import { commandDefinitions } from "./bot-requirements.ts";
import { Bot } from "./bot.ts";
import * as checks from "./doctor-checks.ts";
import { failed, type Finding, ok, skipped } from "./doctor-checks.ts";
import { healthOf } from "./health.ts";
import { runOnce } from "./lifetime.ts";
import { piModel } from "./pi-model.ts";
import { tell } from "./report.ts";
import { edgeOrigin, readSettings, type Settings } from "./settings.ts";

const NAMES = [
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
] as const;
type Findings = Partial<Record<(typeof NAMES)[number], Finding>>;

export function doctor(options: { readonly json?: boolean }): Promise<void> {
  return runOnce(async () => {
    const findings = await examine();
    const rest = skipped(`This needs the ${findings.token ? "bot token" : "settings"}.`);
    const all = NAMES.map((name) => ({ name, ...(findings[name] ?? rest) }));
    const isWell = all.every(({ status }) => status !== "failed");
    if (options.json) console.log(JSON.stringify({ ok: isWell, checks: all }, null, 2));
    else for (const { name, status, message } of all) tell(status, `${name.padEnd(12)}${message}`);
    return isWell ? 0 : 1;
  });
}

function asFinding(error: unknown): Finding {
  return failed(error instanceof SetupError ? error.message : `The check broke (${describeError(error)}): try again.`);
}

async function examine(): Promise<Findings> {
  const git = await execa("git", ["version"], { reject: false });
  // On a Node that is too old, bin/tiller.js reports that instead of loading this.
  const basics = { node: ok(process.versions.node), git: checks.judgeGit(git.failed ? null : git.stdout) };
  try {
    return { ...basics, ...(await examineWith(readSettings(process.env))) };
  } catch (error) {
    return { ...basics, settings: asFinding(error) };
  }
}

async function examineWith(settings: Settings): Promise<Findings> {
  const { TILLER_EDGE_URL: deployed, TILLER_PORT: port, TILLER_HOME: home } = settings;
  const url = deployed === undefined ? `http://127.0.0.1:${port}` : edgeOrigin(deployed);
  const [{ clockAheadMs, ...atDiscord }, health] = await Promise.all([examineBot(settings), healthOf(url)]);
  const file = settingsFile(home);
  return {
    ...atDiscord,
    settings: checks.judgeSettings(settings, file, statSync(file, { throwIfNoEntry: false })?.mode ?? null),
    edge: checks.judgeEdge(url, health, deployed !== undefined),
    clock: checks.judgeClock(clockAheadMs ?? (deployed && health.kind === "up" ? health.clockAheadMs : null)),
    machines: checks.judgeMachines(health),
    model: await piModel(settings).then(checks.judgeModel, asFinding),
  };
}

async function examineBot(settings: Settings): Promise<Findings & { readonly clockAheadMs?: number | null }> {
  if (!settings.DISCORD_BOT_TOKEN && settings.TILLER_EDGE_URL)
    return { token: skipped("The edge has it, and a worker needs none.") };
  try {
    const bot = new Bot(settings);
    const application = await bot.application();
    const { id, name } = application;
    return {
      clockAheadMs: bot.clockAheadMs,
      token: ok(`It is that of ${name}.`),
      intent: checks.judgeIntent(application, settings),
      endpoint: checks.judgeEndpoint(application, settings),
      permissions: await bot.servers().then((servers) => checks.judgePermissions(id, servers), asFinding),
      commands: await bot
        .commands(id)
        .then(async (stored) => checks.judgeCommands(await commandDefinitions(), stored), asFinding),
    };
  } catch (error) {
    return { token: asFinding(error) };
  }
}
