/** `/undo` acts at once, so it first stops the run and returns the messages that pi has not read. */
import type { JobInput } from "../../protocol/jobs.ts";
import type { ActionResult } from "./action-result.ts";
import { closeOffer } from "./offers.ts";
import { requestStop } from "./stop.ts";
import type { ThreadContext } from "./thread.ts";

/** Returns a result if stopping is all that there is to undo. The job is then not stored. */
export function stopForUndo(thread: ThreadContext, { to }: JobInput<"undo">): ActionResult | null {
  const { runs, inbox, requests } = thread;
  closeOffer(thread);
  const prompts = inbox.unread().filter(({ job }) => !job);
  const isPaused = runs.value.pausedUntil !== null;
  if (requests.isStoppingRun || (!runs.current && !isPaused && prompts.length === 0)) return null;
  // The last thing that the person sent is not a turn yet. Undoing the turn before it would take back finished work.
  const isUnstarted = to === "" && !runs.current?.hasRead && !isPaused && prompts.some(({ kind }) => kind !== "system");
  requestStop(thread, "stop");
  return isUnstarted ? { kind: "undo-unread" } : null;
}
