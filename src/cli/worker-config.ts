import type { WorkerConfig } from "../worker/supervisor/ipc.ts";
import { fileOrigins, type Settings } from "./settings.ts";

/** The part of the worker's configuration that the settings decide. `joinCode` is one more secret to hide. */
export function workerConfigOf(settings: Settings, joinCode: string | undefined): Omit<WorkerConfig, "projects"> {
  const { TILLER_TRANSCRIBE_URL: url, TILLER_TRANSCRIBE_KEY: key, TILLER_TRANSCRIBE_MODEL: model } = settings;
  return {
    home: settings.TILLER_HOME,
    projectRoot: settings.TILLER_PROJECT_ROOT,
    logLevel: settings.TILLER_LOG,
    fileOrigins: fileOrigins(settings),
    secrets: [settings.DISCORD_BOT_TOKEN, settings.TILLER_JOIN_CODE, joinCode].filter((secret) => secret !== undefined),
    pool: { maxSessions: settings.TILLER_MAX_SESSIONS, pullRequestPollMs: settings.TILLER_PR_POLL_SECONDS * 1000 },
    transcription: url === undefined ? undefined : { url, key, model },
    timeZone: settings.TILLER_TIME_ZONE,
  };
}
