/**
 * The Discord application that this edge serves, and the registration of its commands. The application is looked up
 * once, stored by the Hub, and cached in each isolate.
 */
import { type Application, BAD_TOKEN, DiscordUnavailable, parseApplication } from "../../protocol/application.ts";
import { type EdgeSettings, SetupError } from "../../protocol/settings.ts";
import { Applications } from "../hub/core.ts";
import { sha256Hex } from "../runtime/signatures.ts";
import { describeCause, type DiscordRequest } from "./api/requests.ts";
import { callDiscord } from "./api/rest.ts";
import { callHub, type Env, settingsOf } from "./env.ts";

/** By the bot token with which each was looked up. */
const cache = new Map<string, Application>();

export async function storedApplication(env: Env): Promise<Application | undefined> {
  const token = settingsOf(env).DISCORD_BOT_TOKEN ?? "";
  if (cache.has(token)) return cache.get(token);
  const tokenHash = await sha256Hex(token);
  const application = await callHub(env, Applications).find(tokenHash);
  if (application) cache.set(token, application);
  return application;
}

export async function refreshApplication(env: Env): Promise<Application> {
  const settings = settingsOf(env);
  const token = settings.DISCORD_BOT_TOKEN ?? "";
  const [found, tokenHash] = [await lookUpApplication(settings), await sha256Hex(token)];
  const newTag = Math.random().toString(36).padEnd(4, "0").slice(2, 4);
  const application = await callHub(env, Applications).save(tokenHash, found, newTag);
  cache.set(token, application);
  return application;
}

export async function applicationOf(env: Env): Promise<Application> {
  return (await storedApplication(env)) ?? refreshApplication(env);
}

async function lookUpApplication(settings: EdgeSettings): Promise<Application> {
  return parseApplication(await callOrThrow(settings, { kind: "application" }), settings);
}

export async function registerCommands(settings: EdgeSettings, id: string, commands: readonly object[]): Promise<void> {
  await callOrThrow(settings, { kind: "register", applicationId: id, commands });
}

/** Each failure is thrown as a sentence for the person at the terminal. */
async function callOrThrow(settings: EdgeSettings, request: DiscordRequest): Promise<unknown> {
  const result = await callDiscord(settings, request);
  switch (result.kind) {
    case "ok":
      return result.json;
    case "bad-token":
      throw new SetupError(BAD_TOKEN);
    case "refused":
      throw new SetupError(`${settings.DISCORD_API_URL} answered "${result.message}": check DISCORD_API_URL.`);
    case "limited":
      throw new DiscordUnavailable(`Discord is limiting this bot: try again in ${Math.ceil(result.pauseMs / 1000)} s.`);
    case "unsure":
      throw new DiscordUnavailable(
        `${settings.DISCORD_API_URL} did not answer${describeCause(result)}: check the network and DISCORD_API_URL.`,
      );
  }
}
