/** Makes the CLI, and every process that it starts, use the proxy that pi's terminal would use. */
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import * as v from "valibot";
import { piFolder } from "../host/paths.ts";
import { completeProxyVariables, useProxyAgent } from "../host/proxy.ts";

const piSettingsSchema = v.pipe(v.string(), v.trim(), v.parseJson(), v.object({ httpProxy: v.string() }));

/** Call this before the first request, and before the worker is started. */
export async function useProxy(): Promise<void> {
  completeProxyVariables(process.env, await readPiProxySetting());
  await useProxyAgent();
}

/** The file is read directly, because loading pi takes most of a second. */
async function readPiProxySetting(): Promise<string | undefined> {
  const file = join(piFolder(), "settings.json");
  const settings = v.safeParse(piSettingsSchema, await readFile(file, "utf8").catch(() => ""));
  return settings.success ? settings.output.httpProxy : undefined;
}
