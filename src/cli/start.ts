/** `tiller start [DIR…]` with a bot token. */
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

export async function start(settings: Settings, dirs: readonly string[], defer: Defer): Promise<Running> {
  const projects = projectsOf(settings, dirs);
  const check = (): Promise<void> => refuseIfDeployed(settings);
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
    `Invite the bot: ${inviteLink(application.id)}`,
  ];
  console.log(lines.filter(Boolean).join("\n"));
  for (const line of lines.slice(0, -1)) if (line) recordInLog("info", line);
  void warnAboutEndpoint(settings);
  return { fatalError, drain };
}

/** A laptop may start tiller before its network is up, so this asks until Discord answers. */
async function findEndpoint(settings: Settings, onRetry?: (error: Error) => void): Promise<string | null> {
  const { Bot } = await import("./bot.ts");
  const ask = (): Promise<FoundApplication> => new Bot(settings).application();
  return (await retry(ask, { on: [DiscordUnavailable], ...(onRetry && { onRetry }) })).endpoint;
}

/** If a deployed edge serves the bot, both edges would answer every plain message. */
async function refuseIfDeployed(settings: Settings): Promise<void> {
  const { TILLER_EDGE_URL: edge } = settings;
  if (edge === undefined) return;
  const log = openLog("tiller", settings);
  const endpoint = await findEndpoint(settings, ({ message }) =>
    log.warn(`${message} tiller starts once Discord says that ${edge} does not serve this bot.`),
  );
  if (endpoint !== interactionsUrl(edge)) return;
  throw new SetupError(
    `This bot is deployed at ${edge}: run \`tiller worker\` to serve it, or \`tiller setup --local\` to bring it back to this machine.`,
  );
}

/** Says so if commands may not reach this machine. The start does not wait for it. */
async function warnAboutEndpoint(settings: Settings): Promise<void> {
  const problem = await findEndpoint(settings).then((found) => localEndpointProblem(found, settings), describeError);
  if (problem === null) return;
  console.log(problem);
  recordInLog("info", problem);
}
