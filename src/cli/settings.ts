/** Reads the settings. The environment overrides the settings file, which overrides the defaults. */
import { hostname } from "node:os";
import { stripVTControlCharacters } from "node:util";
import * as v from "valibot";
import { migrateExistingHome, settingsFile } from "../host/home.ts";
import { userPath } from "../host/paths.ts";
import { parseHostWord } from "../host/project.ts";
import { NAME_LIMIT } from "../protocol/fields.ts";
import {
  edgeSettingsSchema,
  idList,
  onOrOff,
  parseSettings,
  pastedText,
  SetupError,
  textMatching,
} from "../protocol/settings.ts";
import { clipLine } from "../protocol/text.ts";
import { readSettingsFile } from "./settings-file.ts";

function amount(example: string): v.GenericSchema<string | undefined, number | undefined> {
  return v.pipe(
    textMatching(/^\$?\d{1,9}(\.\d+)?$/, `must be a number with no comma, such as ${example}`),
    v.transform((text) => (text === undefined ? undefined : Number(text.replace("$", "")))),
  );
}

const name = v.pipe(
  pastedText,
  v.transform(
    (text) => text && (clipLine(stripVTControlCharacters(text).replace(/\p{Cc}/gu, " "), NAME_LIMIT) || undefined),
  ),
);

const hostList = v.pipe(
  pastedText,
  v.transform((text) => text?.match(/[^\s,;"']+/g)?.map(parseHostWord)),
  v.check(
    (lists) => !lists?.includes(null),
    "takes host names, such as default, github.com, *.example.com or localhost:5432, with no path",
  ),
  v.transform((lists) => lists?.flatMap((patterns) => patterns ?? [])),
);

/** A folder's name may have a comma in it, so a comma separates only where a path visibly begins. */
const pathList = v.pipe(
  pastedText,
  v.transform((text = "") => text.split(/\s*(?:\n|,\s*(?=[~/.]))\s*/).filter(Boolean)),
);

/** Quotes are part of a shell command, so only white space is trimmed. A list's items are the lines of a script. */
const shellCommand = v.pipe(
  v.optional(v.string(), ""),
  v.transform((text) => text.trim() || undefined),
);

const tunnel = v.pipe(
  shellCommand,
  v.transform((text) => {
    const word = v.parse(pastedText, text)?.toLowerCase();
    if (word === undefined || ["cloudflared", "tailscale"].includes(word)) return word;
    return word === "cloudflare" ? "cloudflared" : /^(off|false|no|none|0)$/.test(word) ? "off" : text;
  }),
  v.check(
    (text) => text === undefined || /^(off|cloudflared|tailscale)$|\{port\}/.test(text),
    "must be cloudflared, tailscale, off, or a command that has {port} in it and prints a URL",
  ),
);

const branchName = textMatching(
  /^(?![-/.])(?!.*(\.\.|\/\/|@\{|[/.]$))[^\s~^:?*[\\\p{Cc}]+$/u,
  "must be the name of a branch, such as main",
);

const schema = v.object({
  ...edgeSettingsSchema.entries,
  TILLER_PORT: v.pipe(
    pastedText,
    v.transform((port = "8787") => (/^\d+$/.test(port) ? Number(port) : -1)),
    v.check((port) => port >= 0 && port <= 65_535, "must be a port number, such as 8787"),
  ),
  TILLER_LOG: v.pipe(
    pastedText,
    v.transform((level = "info") => level.toLowerCase()),
    v.picklist(["debug", "info", "warn", "error", "silent"], "must be debug, info, warn, error or silent"),
  ),
  TILLER_EDGE_URL: pastedText,
  TILLER_EDGE_NAME: v.pipe(
    textMatching(
      /^[a-z\d]([a-z\d-]{0,52}[a-z\d])?$/,
      "must be lowercase letters, digits and dashes, such as pi-tiller",
    ),
    v.transform((given = "pi-tiller") => given),
  ),
  TILLER_MACHINE_NAME: v.pipe(
    name,
    v.transform((given) => given ?? clipLine(hostname(), NAME_LIMIT)),
  ),
  TILLER_MACHINE_USERS: idList,
  TILLER_DRAIN_SECONDS: v.pipe(
    amount("60"),
    v.transform((seconds = 60) => seconds),
  ),
  TILLER_MAX_SESSIONS: v.pipe(
    textMatching(/^0*[1-9]\d{0,3}$/, "must be a whole number from 1 to 9999, such as 8"),
    v.transform((text) => (text === undefined ? undefined : Number(text))),
  ),
  TILLER_PR_POLL_SECONDS: v.pipe(
    textMatching(/^0*[1-9]\d{0,4} ?s?$/, "must be a whole number of seconds, such as 60"),
    v.transform((seconds = "60") => Number.parseInt(seconds)),
  ),
  TILLER_PROJECT_ROOT: pastedText,
  TILLER_TUNNEL: tunnel,
  TILLER_TRANSCRIBE_URL: v.pipe(
    textMatching(/^https?:\/\/[^\s@?#]+$/, "must be a base URL with no password, such as https://api.openai.com/v1"),
    v.transform((url) => url?.replace(/(\/audio\/transcriptions)?\/*$/, "")),
  ),
  TILLER_TRANSCRIBE_KEY: textMatching(/^[!-~]+$/, "is not a key: copy it again, without the word Bearer"),
  TILLER_TRANSCRIBE_MODEL: v.pipe(
    pastedText,
    v.transform((model = "whisper-1") => model),
  ),
  TILLER_WORKTREE: onOrOff,
  TILLER_PREPARE: onOrOff,
  TILLER_APPROVALS: onOrOff,
  TILLER_APPROVAL_MINUTES: amount("60"),
  TILLER_SPEND_CAP: amount("2.50"),
  TILLER_SANDBOX: onOrOff,
  TILLER_SANDBOX_HOSTS: hostList,
});

export const projectSchema = v.object({
  path: v.pipe(pastedText, v.string("is missing: give the project's folder")),
  name,
  serve: onOrOff,
  worktree: onOrOff,
  setup: shellCommand,
  check: shellCommand,
  env: v.optional(v.record(v.string(), v.string())),
  base: branchName,
  approvals: onOrOff,
  approvalMinutes: amount("60"),
  spendCap: amount("2.50"),
  sandbox: onOrOff,
  sandboxHosts: hostList,
  sandboxRead: pathList,
  sandboxWrite: pathList,
});
export type ProjectSettings = v.InferOutput<typeof projectSchema>;

export const KNOWN_KEYS = { settings: Object.keys(schema.entries), project: Object.keys(projectSchema.entries) };

export type Settings = v.InferOutput<typeof schema> & {
  readonly TILLER_HOME: string;
  /** The entries of the folders that are served when the command line names none. */
  readonly projects: readonly ProjectSettings[];
  /** The entries with `"serve": false`, which only hold the settings of a folder that is served for another reason. */
  readonly otherProjects?: readonly ProjectSettings[];
};

export function homeFolder(env: NodeJS.ProcessEnv): string {
  return userPath(v.parse(pastedText, env.TILLER_HOME) ?? "~/.tiller");
}

export function readSettings(env: NodeJS.ProcessEnv): Settings {
  const home = homeFolder(env);
  migrateExistingHome(home);
  const file = settingsFile(home);
  const { values, projects } = readSettingsFile(file, KNOWN_KEYS);
  const given = Object.fromEntries(Object.entries(env).filter(([, value]) => v.parse(pastedText, value) !== undefined));
  const parsed = parseSettings(schema, { ...values, ...given }, (key) => (key in given ? key : `${file}: ${key}`));
  const { TILLER_PROJECT_ROOT: root } = parsed;
  const entries = parseEntries(home, projects);
  return {
    ...parsed,
    TILLER_PROJECT_ROOT: root && userPath(root, "TILLER_PROJECT_ROOT" in given ? undefined : home),
    TILLER_HOME: home,
    projects: entries.filter(({ serve }) => serve !== false),
    otherProjects: entries.filter(({ serve }) => serve === false),
  };
}

/** All entries of `projects`, in the file's order. `text` stands in for the file's. */
export function readProjectEntries(home: string, text?: string): ProjectSettings[] {
  return parseEntries(home, readSettingsFile(settingsFile(home), KNOWN_KEYS, text).projects);
}

function parseEntries(home: string, entries: readonly object[]): ProjectSettings[] {
  return entries.map((entry, index) => {
    const project = parseSettings(
      projectSchema,
      entry,
      (key) => `${settingsFile(home)}: "${key}" of project ${index + 1}`,
    );
    return { ...project, path: userPath(project.path, home) };
  });
}

export function edgeOrigin(address: string): string {
  const url = URL.parse(address.includes("://") ? address : `https://${address}`);
  const isLoopback = url !== null && ["localhost", "127.0.0.1", "[::1]"].includes(url.hostname);
  if (url?.protocol === "https:" || (url?.protocol === "http:" && isLoopback)) return url.origin;
  throw new SetupError(
    "The edge's address must be https, or http on loopback: use the one that `tiller deploy` printed.",
  );
}

/**
 * The origins that the worker may download attachments from: Discord's hosts, and that of DISCORD_API_URL, which may be
 * a stand-in.
 */
export function fileOrigins({ DISCORD_API_URL }: Pick<Settings, "DISCORD_API_URL">): string[] {
  return ["https://cdn.discordapp.com", "https://media.discordapp.net", new URL(DISCORD_API_URL).origin];
}
