/** Decides which submissions bypass the model, and which must not be given to pi. */
import type { Submit } from "../../protocol/frames.ts";
import { JOBS } from "../../protocol/jobs.ts";
import type { PiAdapter } from "./pi-adapter.ts";

const COMMAND_INTERRUPTED = "the worker stopped while it had this command, which may have run. It was not run again.";
const NO_SUCH_COMMAND = "pi has no such skill, template or command here. Pick one from the list that /run shows.";

/** True for a job or an extension's command, which runs at once, and never enters pi's queue or history. */
export function bypassesModel(pi: PiAdapter, { job, isInvocation, text }: Submit): boolean {
  return job !== null || (isInvocation && pi.invocationKind(text) === "command");
}

/** Returns the cause with which the submission must fail, or null if pi may have it. */
export function refusalOf(pi: PiAdapter, message: Submit): string | null {
  const { job, isInvocation, text, isRetry } = message;
  if (isRetry && (job ? !JOBS[job.kind].isRepeatable : bypassesModel(pi, message))) return COMMAND_INTERRUPTED;
  return isInvocation && pi.invocationKind(text) === null ? NO_SUCH_COMMAND : null;
}
