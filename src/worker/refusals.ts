/** Which submissions are commands, and which may not be given to pi. */
import type { Submit } from "../protocol/frames.ts";
import { isWeighty } from "../protocol/jobs.ts";
import type { Pi } from "./port.ts";

const COMMAND_CUT_OFF = "the worker stopped while it had this command, which may have run. It was not run again.";
const NO_SUCH_COMMAND = "pi has no such skill, template or command here. Pick one from the list that /run shows.";

/** It is carried out at once, and never enters pi's queue or history. */
export function isCommand(pi: Pi, { job, invokes, text }: Submit): boolean {
  return job !== null || (invokes && pi.invoked(text) === "command");
}

export function refusalOf(pi: Pi, message: Submit): string | null {
  const { job, invokes, text, again } = message;
  if (again && (job ? isWeighty(job) : isCommand(pi, message))) return COMMAND_CUT_OFF;
  return invokes && pi.invoked(text) === null ? NO_SUCH_COMMAND : null;
}
