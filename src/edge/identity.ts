/** Which application this edge is. Discord is asked once; the Hub stores the answer and each isolate keeps it. */
import { sha256 } from "hono/utils/crypto";
import type { Application } from "../protocol/application.ts";
import { lookUpApplication } from "./discord/application.ts";
import { callHub, type Env, settingsOf } from "./env.ts";

let known: Application | undefined;

export async function hashOf(secret: string): Promise<string> {
  const hash = await sha256(secret);
  if (hash === null) throw new Error("This runtime has no SHA-256.");
  return hash;
}

export async function storedApplication(env: Env): Promise<Application | undefined> {
  if (known) return known;
  const tokenHash = await hashOf(settingsOf(env).DISCORD_BOT_TOKEN ?? "");
  return (known = await callHub(env, (hub) => hub.application(tokenHash)));
}

export async function refreshApplication(env: Env): Promise<Application> {
  const settings = settingsOf(env);
  const application = await lookUpApplication(settings);
  const tokenHash = await hashOf(settings.DISCORD_BOT_TOKEN ?? "");
  await callHub(env, (hub) => hub.keepApplication(tokenHash, application));
  return (known = application);
}

export async function applicationOf(env: Env): Promise<Application> {
  return (await storedApplication(env)) ?? refreshApplication(env);
}
