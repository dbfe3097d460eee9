/** The logs of the CLI and of the local edge. They go to standard error and to the log file, with the secrets hidden. */
import { logFile } from "../host/home.ts";
import { createLog, type Log } from "../host/log.ts";
import { registerSecrets } from "../worker/secrets/known.ts";
import { redact } from "../worker/secrets/redact.ts";
import type { Settings } from "./settings.ts";

let fileOnly: Log | null = null;

/** The home must have been opened. `secrets` are those that the settings and the environment do not have. */
export function openLog(name: string, settings: Settings, secrets: readonly (string | undefined)[] = []): Log {
  const own = [settings.DISCORD_BOT_TOKEN, settings.TILLER_JOIN_CODE, settings.TILLER_TRANSCRIBE_KEY, ...secrets];
  registerSecrets([...Object.entries(process.env), ...own.map((secret) => ["token", secret] as const)]);
  const options = { file: logFile(settings.TILLER_HOME), redact };
  fileOnly ??= createLog("tiller", settings.TILLER_LOG, { ...options, isFileOnly: true });
  return createLog(name, settings.TILLER_LOG, options);
}

/** Copies into the log file something that was printed for the user. Does nothing until a log has been opened. */
export function recordInLog(level: "info" | "error", message: string): void {
  fileOnly?.[level](message);
}
