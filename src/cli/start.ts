/** `tiller start [DIR…]` */
import { DiscordUnavailable } from "../protocol/application.ts";
import { SetupError } from "../protocol/settings.ts";
import { endpointOf, inviteLink, localEndpointFault } from "./bot-requirements.ts";
import { runUntilEnded } from "./lifetime.ts";
import { startOneMachine } from "./one-machine.ts";
import { listFolders, projectsOf } from "./projects.ts";
import { readSettings, type Settings } from "./settings.ts";

export function start(dirs: readonly string[], options: { readonly playground?: boolean }): Promise<void> {
  return runUntilEnded(async (defer) => {
    const settings = readSettings(process.env);
    if (options.playground || !settings.DISCORD_BOT_TOKEN) {
      const { tryOut } = await import("../playground/launcher/start.ts");
      return tryOut(settings, dirs, defer);
    }
    const projects = projectsOf(settings, dirs);
    let warning: string | null = null;
    const check = async (): Promise<void> => void (warning = await checkEndpoint(settings));
    const { edge, application, missing, fault, drain } = await startOneMachine(settings, { projects }, defer, check);
    const lines = [
      `${application.name} is ready, and pi works in ${listFolders(projects)}.`,
      `The edge listens on ${edge.url}.`,
      missing,
      warning,
      `Invite the bot: ${inviteLink(application.id)}`,
    ];
    console.log(lines.filter(Boolean).join("\n"));
    return { fault, drain };
  });
}

/** Gives a warning, or throws if a deployed edge has the bot: both would answer every plain message. */
async function checkEndpoint(settings: Settings): Promise<string | null> {
  const { Bot } = await import("./bot.ts");
  const application = await new Bot(settings, { retries: 0, timeout: 3_000 })
    .application()
    // A laptop may start before its network does.
    .catch((error: unknown) => (error instanceof DiscordUnavailable ? null : Promise.reject(error)));
  if (!application) return null;
  const { TILLER_EDGE_URL: edge } = settings;
  if (edge !== undefined && application.endpoint === endpointOf(edge)) {
    throw new SetupError(
      `This bot is deployed at ${edge}: run \`tiller worker\` to serve it, or \`tiller setup --local\` to bring it back to this machine.`,
    );
  }
  return localEndpointFault(application.endpoint, settings);
}
