/** `tiller start` with no token: the real edge, worker and pi, behind the playground's Discord. */
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { demoScript } from "../playground/demo-script.ts";
import { startDiscord } from "../playground/discord/server.ts";
import { startModel } from "../playground/model.ts";
import { servePage } from "../playground/page-server.ts";
import type { SetupError } from "../protocol/settings.ts";
import type { Defer } from "./lifetime.ts";
import { startOneMachine } from "./one-machine.ts";
import type { Settings } from "./settings.ts";
import { listFolders, projectsOf } from "./projects.ts";

export async function tryOut(
  settings: Settings,
  dirs: readonly string[],
  defer: Defer,
): Promise<{ fault: Promise<SetupError> }> {
  // The stand-in's threads end with this process, so their records and sessions do too.
  const scratch = mkdtempSync(join(tmpdir(), "tiller-playground-"));
  defer(() => rmSync(scratch, { recursive: true, force: true }));
  mkdirSync(join(scratch, "project"));
  const projects = projectsOf(settings, dirs.length > 0 ? dirs : [join(scratch, "project")]);
  const folder = listFolders(projects);

  const [discord, model] = await Promise.all([startDiscord(), startModel(demoScript)]);
  defer(() => Promise.all([discord.stop(), model.stop()]));
  const spareAgentDir = join(scratch, "agent");
  model.configure(spareAgentDir);

  const { usesSpare, fault } = await startOneMachine(
    {
      ...settings,
      DISCORD_BOT_TOKEN: discord.world.botToken,
      DISCORD_API_URL: discord.url,
      DISCORD_APPLICATION_ID: undefined,
      DISCORD_PUBLIC_KEY: undefined,
      TILLER_GATEWAY: "on",
      TILLER_HOME: join(scratch, "home"),
    },
    { projects, spareAgentDir },
    defer,
  );
  await discord.gateway.connected();

  const modelNote = usesSpare ? "a scripted model, since pi has none set up" : "your own pi model";
  const page = await servePage(discord, `pi works in ${folder}, with ${modelNote}.`);
  defer(() => page.stop());
  console.log(
    `No DISCORD_BOT_TOKEN is set, so this is the playground.\npi works in ${folder}, with ${modelNote}.\nOpen ${page.url}`,
  );
  return { fault };
}
