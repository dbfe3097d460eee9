/** The Discord application that this edge serves. It is looked up once, stored by the Hub, and cached in each isolate. */
import { sha256 } from "hono/utils/crypto";
import type { Application } from "../../../protocol/application.ts";
import { lookUpApplication } from "../api/application.ts";
import { callHub, type Env, settingsOf } from "../env.ts";

/** By the bot token with which each was looked up. */
const cache = new Map<string, Application>();

export async function sha256Hex(secret: string): Promise<string> {
  const hash = await sha256(secret);
  if (hash === null) throw new Error("This runtime has no SHA-256.");
  return hash;
}

export async function storedApplication(env: Env): Promise<Application | undefined> {
  const token = settingsOf(env).DISCORD_BOT_TOKEN ?? "";
  if (cache.has(token)) return cache.get(token);
  const tokenHash = await sha256Hex(token);
  const application = await callHub(env, (hub) => hub.findApplication(tokenHash));
  if (application) cache.set(token, application);
  return application;
}

export async function refreshApplication(env: Env): Promise<Application> {
  const settings = settingsOf(env);
  const token = settings.DISCORD_BOT_TOKEN ?? "";
  const [found, tokenHash] = [await lookUpApplication(settings), await sha256Hex(token)];
  const application = await callHub(env, (hub) => hub.saveApplication(tokenHash, found));
  cache.set(token, application);
  return application;
}

export async function applicationOf(env: Env): Promise<Application> {
  return (await storedApplication(env)) ?? refreshApplication(env);
}
