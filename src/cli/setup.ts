/** `tiller setup [DIR…]`. Every step is idempotent, so the command can safely be run again. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { isCancel, password } from "@clack/prompts";
import { ApplicationFlags } from "discord-api-types/v10";
import * as v from "valibot";
import { writeFileAtomic } from "../host/atomic-file.ts";
import { openHome } from "../host/home.ts";
import { isLocked } from "../host/lock.ts";
import { PACKAGE_ROOT } from "../host/package-files.ts";
import { DiscordUnavailable, type FoundApplication } from "../protocol/application.ts";
import { edgeSettingsSchema, idList, NO_MODEL, parseSettings, SetupError } from "../protocol/settings.ts";
import {
  commandDefinitions,
  interactionsUrl,
  inviteLink,
  localEndpointProblem,
  permissionsProblem,
} from "./bot-requirements.ts";
import { Bot, DiscordRejectedError, InvalidTokenError, type Server } from "./bot.ts";
import { checkSandbox } from "./doctor-checks.ts";
import { runOnce } from "./lifecycle.ts";
import { archiveLocalEdge } from "./local-edge-storage.ts";
import { defaultModelName, examineSandbox } from "./machine-checks.ts";
import { listFolders, projectFolder, projectsOf, projectsProblem, saveProjects } from "./projects.ts";
import { useProxy } from "./proxy.ts";
import { saveSettings } from "./settings-file.ts";
import { readSettings, type Settings } from "./settings.ts";
import { printStatus } from "./status-line.ts";

const SCHEMA_FILE = "settings.schema.json";
const POLL_INTERVAL_MS = 2_000;

interface SetupOptions {
  readonly tokenStdin?: boolean;
  readonly allowUsers?: string;
  readonly allowRoles?: string;
  readonly wait?: boolean;
  readonly local?: boolean;
}

export function setup(dirs: readonly string[], options: SetupOptions): Promise<void> {
  return runOnce(async () => {
    const before = readSettings(process.env);
    const folders = dirs.map(projectFolder);
    const allowed = parseAllowLists(options);
    await useProxy();
    const { token, bot, application } = await signIn(before, options.tokenStdin ?? false);
    const owner = application.ownerName ?? application.ownerId ?? "nobody";
    printStatus("ok", `This is ${application.name}. Its owner, ${owner}, may always use it.`);

    const settings = save(before, { DISCORD_BOT_TOKEN: token, ...allowed }, folders);
    const others = describeOthers(settings);
    if (others) printStatus("ok", `Also allowed to use it: ${others}.`);
    if (settings.projects.length > 0 && !projectsProblem(settings))
      printStatus("ok", `pi works in ${listFolders(projectsOf(settings, []))}.`);
    else if (folders.length > 0) printStatus("ok", `pi works in ${listFolders(projectsOf(settings, folders))}.`);
    const hasIntent = await enableContentIntent(bot, application);
    const commands = await commandDefinitions();
    await bot.registerCommands(application.id, commands);
    printStatus("ok", `${commands.length} commands are registered.`);
    const isDeployed = await configureEndpoint(bot, application, settings, options.local ?? false);
    for (const note of [pendingChangeWarning(before, settings, isDeployed), projectsProblem(settings)])
      if (note) printStatus("note", note);
    await waitForInvitation(bot, application.id, options.wait ?? process.stdin.isTTY ?? false);

    const isSandboxUsable = await reportSandbox(settings);
    const model = await defaultModelName(settings);
    printStatus(model === null ? "note" : "ok", model === null ? NO_MODEL : `pi has a model: ${model}.`);
    const folder = settings.projects.length > 0 ? "" : " FOLDER";
    const next = isDeployed ? `tiller worker${folder}` : `tiller start${folder}`;
    const { workerLock } = openHome(settings.TILLER_HOME);
    const verb = existsSync(workerLock) && isLocked(workerLock) ? "restart" : "run";
    console.log(
      `\nNext ${verb} \`${next}\`, and ${model === null ? "use /login in Discord" : "mention the bot in Discord or use /pi"}.`,
    );
    return hasIntent && isSandboxUsable ? 0 : 1;
  });
}

/** Who may use the bot besides its owner. It is empty if nobody may. */
function describeOthers({ TILLER_ALLOW_USERS: users, TILLER_ALLOW_ROLES: roles }: Settings): string {
  return [...users.map((id) => `user ${id}`), ...roles.map((id) => `role ${id}`)].join(", ");
}

function parseAllowLists({ allowUsers, allowRoles }: SetupOptions): Record<string, string[]> {
  const flags = { "--allow-users": allowUsers, "--allow-roles": allowRoles };
  const parsed = parseSettings(v.object({ "--allow-users": idList, "--allow-roles": idList }), flags);
  return {
    ...(allowUsers !== undefined && { TILLER_ALLOW_USERS: parsed["--allow-users"] }),
    ...(allowRoles !== undefined && { TILLER_ALLOW_ROLES: parsed["--allow-roles"] }),
  };
}

/** Saves the changes and the folders, and returns the settings that result. */
function save(before: Settings, changes: Record<string, unknown>, folders: readonly string[]): Settings {
  const home = openHome(before.TILLER_HOME);
  writeFileAtomic(join(home.root, SCHEMA_FILE), readFileSync(join(PACKAGE_ROOT, SCHEMA_FILE), "utf8"));
  saveSettings(home.settings, { $schema: `./${SCHEMA_FILE}`, ...changes });
  saveProjects(before, folders);
  printStatus("ok", `The settings are in ${home.settings}, which only you can read.`);
  const fromEnvironment: Record<string, unknown> = parseSettings(edgeSettingsSchema, process.env);
  for (const [key, value] of Object.entries(changes)) {
    if (process.env[key] && String(fromEnvironment[key]) !== String(value))
      printStatus("note", `${key} has another value in the environment, which wins over the file: unset it there.`);
  }
  return readSettings(process.env);
}

/**
 * Returns a warning if a running edge still has the previous token or allow lists. A user who was just removed from a
 * list keeps shell access until the edge is restarted or deployed again.
 */
function pendingChangeWarning(before: Settings, after: Settings, isDeployed: boolean): string | null {
  const keys = ["DISCORD_BOT_TOKEN", "TILLER_ALLOW_USERS", "TILLER_ALLOW_ROLES"] as const;
  const changed = keys.filter((key) => String(before[key]) !== String(after[key])).join(" and ");
  if (changed && isDeployed) return `The change to ${changed} is not in force until you run \`tiller deploy\`.`;
  const isRunning = changed && isLocked(openHome(after.TILLER_HOME).edgeLock);
  return isRunning ? `The change to ${changed} is not in force until you restart \`tiller start\`.` : null;
}

/** Returns false if a setting asks for the sandbox and it cannot start. */
async function reportSandbox(settings: Settings): Promise<boolean> {
  const report = await examineSandbox(settings);
  const { use, problem } = report;
  if (use === "off") printStatus("note", "The sandbox is off, so pi's commands can read and change whatever you can.");
  else if (problem !== null) printStatus(use === "required" ? "failed" : "note", checkSandbox(report).message);
  else
    printStatus(
      "ok",
      "The sandbox is on, and it works here. In it, pi's commands change only the project, cannot read your credentials, and ask before reaching a new host.",
    );
  return use !== "required" || problem === null;
}

async function enableContentIntent(bot: Bot, { hasContentIntent, flags }: FoundApplication): Promise<boolean> {
  const isOn =
    hasContentIntent ||
    (await bot.updateApplication({ flags: flags | ApplicationFlags.GatewayMessageContentLimited }).then(
      (changed) => changed.hasContentIntent,
      (error: unknown) => (error instanceof DiscordRejectedError ? false : Promise.reject(error)),
    ));
  if (isOn) printStatus("ok", "The Message Content intent is on.");
  else
    printStatus(
      "failed",
      "Discord would not turn on the Message Content intent, so only commands and mentions work: turn it on, or apply for it, on the Bot page of the developer portal.",
    );
  return isOn;
}

/**
 * With --local, removes the bot's endpoint URL; without it, only warns about a wrong one. Returns whether a deployed
 * edge serves the bot.
 */
async function configureEndpoint(
  bot: Bot,
  { endpoint }: FoundApplication,
  settings: Settings,
  isLocalWanted: boolean,
): Promise<boolean> {
  const { TILLER_EDGE_URL: edge, TILLER_HOME: home, TILLER_EDGE_NAME: name } = settings;
  if (!isLocalWanted) {
    const isDeployed = edge !== undefined && (endpoint === null || endpoint === interactionsUrl(edge));
    const problem = isDeployed ? null : localEndpointProblem(endpoint, settings);
    if (problem) printStatus("note", problem);
    return isDeployed;
  }
  if (edge !== undefined) archiveLocalEdge(openHome(home));
  if (endpoint !== null) await bot.updateApplication({ interactions_endpoint_url: null });
  // The key is set to null because removing it would also remove the user's comments above it.
  if (edge !== undefined) saveSettings(openHome(home).settings, { TILLER_EDGE_URL: null });
  printStatus("ok", "The bot has no endpoint URL, so its commands come to `tiller start`.");
  if (edge !== undefined)
    printStatus(
      "note",
      `The edge at ${edge} still listens, and would answer too: remove it with \`npx wrangler delete ${name}\`.`,
    );
  return false;
}

async function waitForInvitation(bot: Bot, applicationId: string, shouldWait: boolean): Promise<void> {
  let servers = await bot.servers();
  if (servers.length === 0) {
    printStatus("note", `Invite the bot to your server: ${inviteLink(applicationId)}`);
    if (!shouldWait) return;
    console.log("  Waiting for it to join…");
  }
  const ignoreOutage = (error: unknown): Server[] | Promise<never> =>
    error instanceof DiscordUnavailable ? [] : Promise.reject(error);
  while (servers.length === 0) servers = await sleep(POLL_INTERVAL_MS).then(() => bot.servers().catch(ignoreOutage));
  const problem = permissionsProblem(applicationId, servers);
  const names = servers.map(({ name }) => JSON.stringify(name)).join(", ");
  printStatus(
    problem ? "note" : "ok",
    problem ?? `The bot is in ${names}. For another server: ${inviteLink(applicationId)}`,
  );
}

const TOKEN_INSTRUCTIONS =
  "At https://discord.com/developers/applications choose New Application, then Bot, then Reset Token, and copy the token.";

interface SignedIn {
  readonly token: string;
  readonly bot: Bot;
  readonly application: FoundApplication;
}

async function signInWith(settings: Settings, pasted: string): Promise<SignedIn> {
  const { DISCORD_BOT_TOKEN: token } = parseSettings(edgeSettingsSchema, { DISCORD_BOT_TOKEN: pasted }, () => "That");
  if (!token) throw new SetupError(`No token was given. ${TOKEN_INSTRUCTIONS}`);
  if (/^(\d+|[\da-f]{64})$/i.test(token))
    throw new SetupError(`That is the application's id or public key, and not the bot's token. ${TOKEN_INSTRUCTIONS}`);
  const bot = new Bot({ ...settings, DISCORD_BOT_TOKEN: token });
  return { token, bot, application: await bot.application() };
}

async function signIn(settings: Settings, isOnStdin: boolean): Promise<SignedIn> {
  const canPrompt = process.stdin.isTTY;
  if (isOnStdin && !canPrompt) return signInWith(settings, await text(process.stdin));
  if (settings.DISCORD_BOT_TOKEN && !isOnStdin) {
    try {
      return await signInWith(settings, settings.DISCORD_BOT_TOKEN);
    } catch (error) {
      if (!canPrompt || !(error instanceof InvalidTokenError)) throw error;
      console.log(error.message);
    }
  }
  if (!canPrompt)
    throw new SetupError(
      `There is no terminal to ask in: set DISCORD_BOT_TOKEN, or pipe it to --token-stdin. ${TOKEN_INSTRUCTIONS}`,
    );
  console.log(TOKEN_INSTRUCTIONS);
  for (;;) {
    const pasted = await password({ message: "Paste the bot token" });
    if (isCancel(pasted)) throw new SetupError("Nothing was changed.");
    try {
      return await signInWith(settings, pasted ?? "");
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      console.log(error.message);
    }
  }
}
