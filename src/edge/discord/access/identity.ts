/** The Discord application that this edge serves. It is looked up once, stored by the Hub, and cached in each isolate. */
import { sha256 } from "hono/utils/crypto";
import type { Application } from "../../../protocol/application.ts";
import { lookUpApplication } from "../api/application.ts";
import { callHub, type Env, settingsOf } from "../env.ts";

let cached: Application | undefined;

export async function sha256Hex(secret: string): Promise<string> {
  const hash = await sha256(secret);
  if (hash === null) throw new Error("This runtime has no SHA-256.");
  return hash;
}

export async function storedApplication(env: Env): Promise<Application | undefined> {
  if (cached) return cached;
  const tokenHash = await sha256Hex(settingsOf(env).DISCORD_BOT_TOKEN ?? "");
  return (cached = await callHub(env, (hub) => hub.findApplication(tokenHash)));
}

export async function refreshApplication(env: Env): Promise<Application> {
  const settings = settingsOf(env);
  const application = await lookUpApplication(settings);
  const tokenHash = await sha256Hex(settings.DISCORD_BOT_TOKEN ?? "");
  await callHub(env, (hub) => hub.saveApplication(tokenHash, application));
  return (cached = application);
}

export async function applicationOf(env: Env): Promise<Application> {
  return (await storedApplication(env)) ?? refreshApplication(env);
}
