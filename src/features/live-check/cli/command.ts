/** `tiller doctor --live [--channel ID] [--timeout SECONDS] [--json]` */
import { join } from "node:path";
import { homedir } from "node:os";
import { isCancel, password, text } from "@clack/prompts";
import { Bot } from "../../../cli/bot.ts";
import { parseChannelId } from "../../../cli/channel-id.ts";
import { EdgeClient } from "../../../cli/edge-client.ts";
import { fetchHealth } from "../../../cli/health.ts";
import { runOnce } from "../../../cli/lifecycle.ts";
import { useProxy } from "../../../cli/proxy.ts";
import { fileOrigins, readSettings, type Settings } from "../../../cli/settings.ts";
import { printStatus } from "../../../cli/status-line.ts";
import { type Home, openHome, secretFilesOf } from "../../../host/home.ts";
import { takeLock } from "../../../host/lock.ts";
import { piFolder } from "../../../host/paths.ts";
import { readWorkerStatus } from "../../../host/worker-status.ts";
import { edgeSettingsSchema, parseSettings, SetupError } from "../../../protocol/settings.ts";
import { RELEASE } from "../../../protocol/version.ts";
import { registerSecrets } from "../../../worker/secrets/known.ts";
import { redact } from "../../../worker/secrets/redact.ts";
import { registerSecretFiles } from "../../../worker/secrets/sources.ts";
import { Findings } from "./assumptions.ts";
import { checkDiscordCalls } from "./discord-calls.ts";
import { checkPerson } from "./person.ts";
import { Relay } from "./relay.ts";
import { buildReport, describeChecks, describeSetup, describeTotals, hideLocations, type Report } from "./report.ts";
import { type LiveRun, printProgress } from "./run.ts";
import { cleanUp, openScratchThread } from "./scratch-thread.ts";
import { checkTask } from "./task.ts";

/** The shell's code for a command that Ctrl-C ended. */
const INTERRUPTED = 130;
/** npm passes a signal on to its child, so one Ctrl-C can arrive twice. */
const SAME_SIGNAL_MS = 1_000;

export interface LiveOptions {
  readonly live?: boolean;
  readonly channel?: string;
  readonly timeout?: string;
  readonly json?: boolean;
}

export function liveCheck(options: LiveOptions): Promise<void> {
  return runOnce(async () => {
    const timeoutMs = parseTimeoutMs(options.timeout);
    const settings = readSettings(process.env);
    const home = openHome(settings.TILLER_HOME);
    const edge = new EdgeClient(home);
    const channelId = await channelIdOf(options.channel);
    const token = await botTokenOf(settings);
    await useProxy();
    const bot = new Bot({ ...settings, DISCORD_BOT_TOKEN: token });
    const application = await bot.application();
    const unlock = takeLock(join(home.root, "live-check.lock"), 0);
    if (!unlock) throw new SetupError("Another `tiller doctor --live` is running on this machine: let it end first.");

    const interruption = watchForInterruption();
    const findings = new Findings(interruption);
    const relay = new Relay(edge, token, channelId);
    const run = {
      home,
      edge,
      relay,
      findings,
      application,
      fileOrigins: fileOrigins(settings),
      timeoutMs,
      interruption,
    };
    const leftOver = await cleanUp(home, relay, bot);
    if (leftOver)
      printProgress(
        `An earlier check's thread ${leftOver.status === "ok" ? "is now cleaned up" : "could not be cleaned up: delete it by hand"}.`,
      );
    const isGatewayOn = await runChecks(run, channelId);
    const cleanup = await cleanUp(home, relay, bot);
    if (cleanup) findings.results.cleanup = cleanup;
    unlock();

    const setup = await setupOf(run, isGatewayOn);
    const report = buildReport({ setup, interrupted: interruption.aborted }, findings.results, hiderFor(home, token));
    printReport(report, options);
    return report.interrupted ? INTERRUPTED : Number(!report.ok);
  });
}

/** Returns whether the Gateway is on, or null if the edge did not say. */
async function runChecks(run: LiveRun, channelId: string): Promise<boolean | null> {
  const gateway = await run.findings.check("edge", () => run.relay.gateway());
  if (!gateway) return null;
  const { isOn } = gateway;
  if (!isOn) run.findings.skip(["echo", "message", "content"], "The Gateway is off.");
  printProgress("Trying each kind of call to Discord.");
  const thread = await openScratchThread(run, channelId);
  if (thread && (await checkDiscordCalls(run, thread.id, isOn))) {
    await checkTask(run, thread.id);
    await checkPerson(run, thread, isOn);
  }
  return isOn;
}

/** The first signal lets the call in flight end, so that what it creates is cleaned up. A second one exits. */
function watchForInterruption(): AbortSignal {
  const controller = new AbortController();
  let firstAt = Infinity;
  // A closed terminal, or a pipe whose reader Ctrl-C has ended, must not stop the clean-up.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"])
    process.on(signal, () => {
      if (Date.now() - firstAt > SAME_SIGNAL_MS) process.exit(INTERRUPTED);
      if (controller.signal.aborted) return;
      firstAt = Date.now();
      controller.abort();
      printProgress("\nCleaning up. Press Ctrl-C again to leave that to the next run.");
    });
  return controller.signal;
}

async function setupOf({ home, edge, application }: LiveRun, isGatewayOn: boolean | null): Promise<Report["setup"]> {
  const health = await fetchHealth(edge.url);
  return {
    tiller: RELEASE,
    node: process.versions.node,
    system: `${process.platform}-${process.arch}`,
    edge: `${health.kind === "up" ? health.release : "unknown"} (${edge.isLocal ? "local" : "deployed"})`,
    gateway: isGatewayOn === null ? "unknown" : isGatewayOn ? "on" : "off",
    interactions: application.endpoint === null ? "over the Gateway" : "at the endpoint",
    model: hideLocations(readWorkerStatus(home)?.model ?? "none"),
  };
}

function hiderFor(home: Home, token: string): (text: string) => string {
  registerSecrets([...Object.entries(process.env), ["token", token]]);
  registerSecretFiles(secretFilesOf(home, piFolder()));
  // A folder's name may have spaces, where hiding by shape would stop.
  const folders = [...(readWorkerStatus(home)?.projects ?? []).map(({ folder }) => folder), home.root, homedir()];
  return (output) =>
    folders
      .filter(({ length }) => length > 1)
      .reduce((rest, folder) => rest.replaceAll(folder, "[path]"), redact(output));
}

function printReport(report: Report, { json }: LiveOptions): void {
  if (json) return console.log(JSON.stringify(report, null, 2));
  printProgress("\nSecrets, ids and links are left out of the report below, so you can paste it into a bug report.\n");
  console.log(describeSetup(report));
  for (const { status, message } of describeChecks(report)) printStatus(status, message);
  console.log(describeTotals(report));
}

// What the live check needs from the user. At a terminal, it asks for what is missing.

const DEFAULT_SECONDS = "90";
const MOST_SECONDS = 3_600;

const NO_CHANNEL =
  "Name a channel for the scratch thread, with --channel and its id or link. In Discord, right-click it and choose Copy Link.";
const NO_TOKEN =
  "The live check posts as the bot, so it needs the bot token: run `tiller setup`, or set DISCORD_BOT_TOKEN for this command.";

function parseTimeoutMs(seconds: string = DEFAULT_SECONDS): number {
  if (!/^\d+$/.test(seconds) || Number(seconds) < 1 || Number(seconds) > MOST_SECONDS)
    throw new SetupError(
      `--timeout must be a number of seconds from 1 to ${MOST_SECONDS}, such as ${DEFAULT_SECONDS}.`,
    );
  return Number(seconds) * 1000;
}

async function channelIdOf(given: string | undefined): Promise<string> {
  return parseChannelId(
    given ?? (await ask(text, "Paste the link or id of a channel for the scratch thread")),
    NO_CHANNEL,
  );
}

/** A worker of a deployed edge need not keep the token. One that is pasted here is not saved. */
async function botTokenOf(settings: Settings): Promise<string> {
  const given = settings.DISCORD_BOT_TOKEN ?? (await ask(password, "Paste the bot token, which is not saved"));
  const { DISCORD_BOT_TOKEN: token } = parseSettings(edgeSettingsSchema, { DISCORD_BOT_TOKEN: given }, () => "That");
  if (!token) throw new SetupError(NO_TOKEN);
  return token;
}

async function ask(prompt: typeof text | typeof password, message: string): Promise<string> {
  if (!process.stdin.isTTY) return "";
  const answer = await prompt({ message, output: process.stderr });
  if (isCancel(answer)) throw new SetupError("Nothing was checked.");
  return answer ?? "";
}
