/** `tiller start [DIR…]` with a bot token. */
import { setTimeout as sleep } from "node:timers/promises";
import { DiscordUnavailable, type FoundApplication } from "../protocol/application.ts";
import { NO_MODEL, SetupError } from "../protocol/settings.ts";
import { describeError } from "../protocol/text.ts";
import { interactionsUrl, inviteLink, localEndpointProblem } from "./bot-requirements.ts";
import type { Defer, Running } from "./lifecycle.ts";
import { startLocalStack } from "./local-stack.ts";
import { openLog, recordInLog } from "./log.ts";
import { listFolders, projectsOf, projectsProblem } from "./projects.ts";
import { retry } from "./retry.ts";
import type { Settings } from "./settings.ts";

/** How long a start waits for Discord when nothing but a warning depends on the answer. */
const QUICK_CHECK_MS = 3_000;

export async function start(settings: Settings, dirs: readonly string[], defer: Defer): Promise<Running> {
  const projects = projectsOf(settings, dirs);
  let warning: string | null = null;
  const check = async (): Promise<void> => void (warning = await detectEndpointConflict(settings));
  const { edge, application, missing, served, workerInfo, fatalError, drain } = await startLocalStack(
    settings,
    { projects, check },
    defer,
  );
  const lines = [
    `${application.name} is ready, and pi works in ${listFolders(served.current)}.`,
    `The edge listens on ${edge.url}.`,
    dirs.length === 0 && projectsProblem(settings),
    served.note,
    !workerInfo.hasModel && NO_MODEL,
    missing,
    warning,
    `Invite the bot: ${inviteLink(application.id)}`,
  ];
  console.log(lines.filter(Boolean).join("\n"));
  for (const line of lines.slice(0, -1)) if (line) recordInLog("info", line);
  return { fatalError, drain };
}

/**
 * Returns a warning if commands may not reach this machine. Throws if a deployed edge serves the bot, because both
 * edges would then answer every plain message.
 */
async function detectEndpointConflict(settings: Settings): Promise<string | null> {
  const { Bot } = await import("./bot.ts");
  const { TILLER_EDGE_URL: edge } = settings;
  const log = openLog("tiller", settings);
  // A laptop may start tiller before its network is up.
  const askUntilAnswered = (onRetry?: (error: Error) => void): Promise<FoundApplication> =>
    retry(() => new Bot(settings).application(), { on: [DiscordUnavailable], ...(onRetry && { onRetry }) });

  if (edge !== undefined) {
    const { endpoint } = await askUntilAnswered(({ message }) =>
      log.warn(`${message} tiller starts once Discord says that ${edge} does not serve this bot.`),
    );
    if (endpoint !== interactionsUrl(edge)) return localEndpointProblem(endpoint, settings);
    throw new SetupError(
      `This bot is deployed at ${edge}: run \`tiller worker\` to serve it, or \`tiller setup --local\` to bring it back to this machine.`,
    );
  }

  const problem = askUntilAnswered().then(({ endpoint }) => localEndpointProblem(endpoint, settings));
  const early = await Promise.race([problem, sleep(QUICK_CHECK_MS, undefined, { ref: false })]);
  if (early !== undefined) return early;
  void problem.catch(describeError).then((late) => late !== null && log.warn(late));
  return null;
}
