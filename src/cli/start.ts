/** `tiller start [DIR…]` with a bot token. */
import { DiscordUnavailable } from "../protocol/application.ts";
import { SetupError } from "../protocol/settings.ts";
import { interactionsUrl, inviteLink, localEndpointProblem } from "./bot-requirements.ts";
import type { Defer, Running } from "./lifecycle.ts";
import { startLocalStack } from "./local-stack.ts";
import { listFolders, projectsOf, projectsProblem } from "./projects.ts";
import type { Settings } from "./settings.ts";

export async function start(settings: Settings, dirs: readonly string[], defer: Defer): Promise<Running> {
  const projects = projectsOf(settings, dirs);
  let warning: string | null = null;
  const check = async (): Promise<void> => void (warning = await detectEndpointConflict(settings));
  const { edge, application, missing, fatalError, drain } = await startLocalStack(settings, { projects, check }, defer);
  const lines = [
    `${application.name} is ready, and pi works in ${listFolders(projects)}.`,
    `The edge listens on ${edge.url}.`,
    dirs.length === 0 && projectsProblem(settings),
    missing,
    warning,
    `Invite the bot: ${inviteLink(application.id)}`,
  ];
  console.log(lines.filter(Boolean).join("\n"));
  return { fatalError, drain };
}

/**
 * Returns a warning if commands may not reach this machine. Throws if a deployed edge serves the bot, because both
 * edges would then answer every plain message.
 */
async function detectEndpointConflict(settings: Settings): Promise<string | null> {
  const { Bot } = await import("./bot.ts");
  const application = await new Bot(settings, { retries: 0, timeout: 3_000 })
    .application()
    // The check is skipped if Discord is unreachable, because a laptop may start tiller before its network is up.
    .catch((error: unknown) => (error instanceof DiscordUnavailable ? null : Promise.reject(error)));
  if (!application) return null;
  const { TILLER_EDGE_URL: edge } = settings;
  if (edge !== undefined && application.endpoint === interactionsUrl(edge)) {
    throw new SetupError(
      `This bot is deployed at ${edge}: run \`tiller worker\` to serve it, or \`tiller setup --local\` to bring it back to this machine.`,
    );
  }
  return localEndpointProblem(application.endpoint, settings);
}
