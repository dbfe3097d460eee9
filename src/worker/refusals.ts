/** Which submissions are commands, and which may not be given to pi. */
import { JOBS } from "../protocol/jobs.ts";
import type { Pi, Submission } from "./port.ts";

const COMMAND_CUT_OFF = "the worker stopped while it had this command, which may have run. It was not run again.";
const NO_SUCH_COMMAND = "pi has no such skill, template or command here. Pick one from the list that /run shows.";

/** It is carried out at once, and never enters pi's queue or history. */
export function isCommand(pi: Pi, { job, isInvocation, text }: Submission): boolean {
  return job !== null || (isInvocation && pi.invoked(text) === "command");
}

export function refusalOf(pi: Pi, message: Submission): string | null {
  const { job, isInvocation, text, isRetry } = message;
  if (isRetry && (job ? !JOBS[job.kind].isRepeatable : isCommand(pi, message))) return COMMAND_CUT_OFF;
  return isInvocation && pi.invoked(text) === null ? NO_SUCH_COMMAND : null;
}
