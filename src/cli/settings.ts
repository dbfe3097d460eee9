import { statSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import * as v from "valibot";
import { edgeSettingsSchema, parseSettings, pasted, SetupError } from "../protocol/settings.ts";

const schema = v.object({
  ...edgeSettingsSchema.entries,
  TILLER_HOME: v.pipe(
    pasted,
    v.transform((path = "~/.tiller") => userPath(path)),
  ),
  TILLER_PORT: v.pipe(
    pasted,
    v.transform((port = "8787") => (/^\d+$/.test(port) ? Number(port) : -1)),
    v.check((port) => port >= 0 && port <= 65_535, "must be a port number, such as 8787"),
  ),
  TILLER_LOG: v.pipe(
    pasted,
    v.transform((level = "info") => level.toLowerCase()),
    v.picklist(["debug", "info", "warn", "error", "silent"], "must be debug, info, warn, error or silent"),
  ),
});

export type Settings = v.InferOutput<typeof schema>;

export function readSettings(env: NodeJS.ProcessEnv): Settings {
  return parseSettings(schema, env);
}

/** `npm start` runs in the checkout, but a path was typed where the user stood. */
function userPath(path: string): string {
  const { npm_package_name: name, INIT_CWD: typedIn } = process.env;
  const expanded = path === "~" || path.startsWith("~/") ? join(homedir(), path.slice(1)) : path;
  return resolve((name === "pi-tiller" && typedIn) || ".", expanded);
}

export function projectFolder(path: string): string {
  const folder = userPath(path);
  let isFolder = false;
  try {
    isFolder = statSync(folder).isDirectory();
  } catch {
    // Missing or unreadable: the sentence below covers both.
  }
  if (!isFolder)
    throw new SetupError(`There is no folder at ${folder}: create it, or name the one that pi should work in.`);
  return folder;
}

/** Discord's attachment hosts, and whatever stands in for Discord. */
export function fileOrigins({ DISCORD_API_URL }: Pick<Settings, "DISCORD_API_URL">): string[] {
  return ["https://cdn.discordapp.com", "https://media.discordapp.net", new URL(DISCORD_API_URL).origin];
}
