/** Runs the user's own `gh`. It needs the user's login, so it never runs in a thread's sandbox. */
import { execa } from "execa";
import { INTERNAL_ENVIRONMENT } from "../../host/process-family.ts";

const TIMEOUT_MS = 60_000;

const ENV = {
  ...INTERNAL_ENVIRONMENT,
  GH_PROMPT_DISABLED: "1",
  GH_NO_UPDATE_NOTIFIER: "1",
  GH_NO_EXTENSION_UPDATE_NOTIFIER: "1",
  GH_TELEMETRY: "false",
  GH_PAGER: "cat",
  NO_COLOR: "1",
  // If the user has set one of these, gh mixes colours or a trace of its requests into its output.
  CLICOLOR_FORCE: undefined,
  GH_FORCE_TTY: undefined,
  GH_DEBUG: undefined,
  DEBUG: undefined,
};

export interface GhOutcome {
  readonly ending: "succeeded" | "failed" | "logged-out" | "missing" | "timed-out";
  readonly stdout: string;
  readonly stderr: string;
}

/** Throws only if `signal` aborts. */
export async function runGh(args: readonly string[], signal: AbortSignal, input = ""): Promise<GhOutcome> {
  const { failed, isCanceled, timedOut, code, exitCode, stdout, stderr } = await execa("gh", args, {
    // Inside a repository, gh would run git with that repository's configuration, which the agent can write.
    cwd: "/",
    input,
    env: ENV,
    timeout: TIMEOUT_MS,
    cancelSignal: signal,
    reject: false,
  });
  if (isCanceled) throw new Error("gh was stopped, and its request may have reached GitHub.");
  if (!failed) return { ending: "succeeded", stdout, stderr };
  if (code === "ENOENT") return { ending: "missing", stdout: "", stderr: "" };
  // `gh help exit-codes` reserves 4 for a missing login.
  return { ending: timedOut ? "timed-out" : exitCode === 4 ? "logged-out" : "failed", stdout, stderr };
}
