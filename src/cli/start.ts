/** `tiller start [DIR…]` */
import { runUntilEnded } from "./lifetime.ts";
import { startOneMachine } from "./one-machine.ts";
import { listFolders, projectsOf } from "./projects.ts";
import { readSettings } from "./settings.ts";

/** View, send, send in threads, create public threads, embed links, attach files, read history, add reactions. */
const PERMISSIONS = "309237763136";

export function start(dirs: readonly string[]): Promise<void> {
  return runUntilEnded(async (defer) => {
    const settings = readSettings(process.env);
    if (!settings.DISCORD_BOT_TOKEN) {
      const { tryOut } = await import("./try-out.ts");
      return tryOut(settings, dirs, defer);
    }
    const projects = projectsOf(settings, dirs);
    const { edge, application, missing, fault, drain } = await startOneMachine(settings, { projects }, defer);
    const invite = `https://discord.com/oauth2/authorize?client_id=${application.id}&scope=bot+applications.commands&permissions=${PERMISSIONS}`;
    console.log(
      [
        `${application.name} is ready, and pi works in ${listFolders(projects)}.`,
        `The edge listens on ${edge.url}.`,
        ...(missing ? [missing] : []),
        `Invite the bot: ${invite}`,
      ].join("\n"),
    );
    return { fault, drain };
  });
}
