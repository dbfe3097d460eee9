/** A run as the worker's events describe it, and the status that its progress message shows. */
import type { Activity, Usage } from "../../protocol/events.ts";
import { NEVER } from "../runtime/engine.ts";
import { isPlain } from "./message.ts";
import { waitReasonOf } from "./next-submission.ts";
import { closeOffer } from "./task.ts";
import type { ThreadContext } from "./thread.ts";
import { trackRunEnded } from "./tracking.ts";
import type { RunEnding, RunStatus } from "./view.ts";

export function ensureRunStarted(thread: ThreadContext): void {
  const { runs, session, assignment, view, now } = thread;
  if (runs.current) return;
  if (runs.value.pausedUntil === null) closeOffer(thread);
  const status = { phase: "working", machine: assignment.machineName, waitingMessageId: null } as const;
  view.progress.start(runs.start(now, session.value.position[0] + 1, keyOf(status)), status);
}

export function endRun(
  thread: ThreadContext,
  ending: RunEnding,
  activity: Activity,
  usage: Usage | null,
  cause?: string,
): void {
  const run = thread.runs.current;
  if (!run) return;
  trackRunEnded(thread, ending, cause);
  const { view, requests } = thread;
  const isWithdrawn = ending === "stopped" && !run.hasRead && requests.pendingStop?.kind === "recall";
  if (isWithdrawn) view.progress.withdraw(run);
  else
    view.progress.end(run, {
      ending,
      elapsedMs: thread.now - run.startedAt,
      activity,
      usage,
      session: thread.session.value.session,
    });
  view.output.closeEnding(run.id);
  thread.runs.end(ending === "done" && !requests.isStoppingRun);
}

export function previewRun(thread: ThreadContext, activity: Activity): void {
  const run = thread.runs.current;
  if (!run) return;
  thread.runs.setActivity(activity);
  thread.view.progress.preview(run, statusOf(thread), activity);
}

/** Updates the progress message if the run's status has changed. Returns the next wake-up time. */
export function refreshProgress(thread: ThreadContext): number {
  const { runs } = thread;
  const run = runs.current;
  if (!run) return NEVER;
  const status = statusOf(thread);
  if (keyOf(status) !== run.shownStatus) {
    runs.amend({ shownStatus: keyOf(status) });
    // An update is stored, and text that pi is still writing must not be.
    thread.view.progress.update(run, status, { ...runs.activity, draft: "" });
  }
  return status.phase === "unreachable" ? NEVER : thread.connection.unreachableAt;
}

function statusOf(thread: ThreadContext): RunStatus {
  const unread = thread.inbox.unread();
  const waiting = unread.find((message) => isPlain(message) && waitReasonOf(thread, unread, message) === "end-of-step");
  return { phase: phaseOf(thread), machine: thread.assignment.machineName, waitingMessageId: waiting?.id ?? null };
}

function keyOf({ phase, waitingMessageId }: RunStatus): string {
  return `${phase} ${waitingMessageId}`;
}

export function phaseOf(thread: ThreadContext): RunStatus["phase"] {
  if (thread.now >= thread.connection.unreachableAt) return "unreachable";
  if (thread.requests.isStoppingRun) return "stopping";
  if (thread.dialogs.hasOpen) return "asking";
  return thread.session.value.compacting ? "compacting" : "working";
}

export function previewSideTask({ inbox, view }: ThreadContext, id: string, output: string): void {
  const message = inbox.get(id);
  if (message?.state.kind === "submitted" && !message.isStopping) view.receipts.preview(message, output);
}
