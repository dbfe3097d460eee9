/** Makes the CLI, and every process that it starts, use the proxy that pi's terminal would use. */
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import * as v from "valibot";
import { completeProxyVariables, hasProxy } from "../host/proxy.ts";
import { userPath } from "./settings.ts";

const piSettingsSchema = v.pipe(v.string(), v.trim(), v.parseJson(), v.object({ httpProxy: v.string() }));

/** Call this before the first request, and before the worker is started. */
export async function useProxy(): Promise<void> {
  completeProxyVariables(process.env, await readPiProxySetting());
  if (!hasProxy(process.env)) return;
  const { EnvHttpProxyAgent, install, setGlobalDispatcher } = await import("undici");
  setGlobalDispatcher(new EnvHttpProxyAgent({ allowH2: false, proxyTunnel: true }));
  // Node's own fetch belongs to another version of undici, and does not work with every dispatcher.
  install();
}

/** The file is read directly, because loading pi takes most of a second. */
async function readPiProxySetting(): Promise<string | undefined> {
  const file = join(userPath(process.env.PI_CODING_AGENT_DIR || "~/.pi/agent"), "settings.json");
  const settings = v.safeParse(piSettingsSchema, await readFile(file, "utf8").catch(() => ""));
  return settings.success ? settings.output.httpProxy : undefined;
}
