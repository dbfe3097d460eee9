/** What follows each way in which a run can end, and the ways to go on from there. */
import { createJob } from "../../protocol/contract.ts";
import { coreContract } from "../../protocol/core-contract.ts";
import type { RunOutcome, WorkerEvent } from "../../protocol/events.ts";
import { NEVER } from "../runtime/engine.ts";
import { storeSystemMessage } from "./inbox.ts";
import type { CommandReply, Person } from "./message.ts";
import { CONTINUE_TEXT } from "./prompt.ts";
import { receiveMessage } from "./receive.ts";
import { endRun } from "./runs.ts";
import { resumeIfInterruptedTooLate, sendPendingStop } from "./stop.ts";
import { closeOffer, finishTask, openOffer, reportSetback } from "./task.ts";
import { isPiIdle, type ThreadContext } from "./thread.ts";
import { type ActionResult, NO_RESULT } from "./view.ts";

const MINUTE_MS = 60_000;

/**
 * How long to pause. A provider's time is often rounded down, and can be wrong, so each limit in a row doubles the
 * shortest pause, up to six hours.
 */
export function pauseMsOf(waitMs: number | undefined, earlierLimits: number): number {
  const shortest = waitMs === undefined ? 15 * MINUTE_MS : earlierLimits === 0 ? 0 : MINUTE_MS / 2;
  return Math.max(waitMs ?? 0, Math.min(shortest * 2 ** earlierLimits, 360 * MINUTE_MS));
}

export function onRunEnded(
  thread: ThreadContext,
  { outcome, activity, usage }: Extract<WorkerEvent, { kind: "run-ended" }>,
): void {
  const { runs, requests, inbox } = thread;
  const hasRead = runs.current?.hasRead ?? false;
  const ending = outcome.kind === "failed" ? outcome.reason : outcome.kind;
  const isStopping = requests.pendingStop?.kind === "stop" || requests.pendingStop?.kind === "clear";
  const cause = outcome.kind === "failed" ? outcome.cause : undefined;
  endRun(thread, isStopping && ending === "usage-limit" ? "stopped" : ending, activity, usage, cause);
  runs.setCrashes(0);
  if (ending !== "usage-limit") runs.forgetLimits();
  switch (outcome.kind) {
    case "done":
      if (activity.total === 0 && usage) closeEndingIfFinal(thread);
      return finishTask(thread);
    case "stopped":
      if (hasRead && !requests.pendingStop && inbox.unread().length === 0)
        openOffer(thread, { kind: "run-stopped" }, null);
      return resumeIfInterruptedTooLate(thread);
    case "failed":
      if (ending === "usage-limit" && !isStopping) return pause(thread, outcome);
      return reportSetback(thread, { kind: "run-failed", cause: outcome.cause, reason: outcome.reason });
  }
}

/** A run with no steps has changed nothing, so the Thread keeps its answer only if a feature has a job that follows it. */
function closeEndingIfFinal(thread: ThreadContext): void {
  if (isPiIdle(thread)) thread.hooks.onIdle();
  if (!thread.inbox.sideTasks().some(({ kind }) => kind === "system")) thread.view.output.closeEnding(null);
}

function pause(thread: ThreadContext, { cause, waitMs }: Extract<RunOutcome, { kind: "failed" }>): void {
  const { runs, requests, participants, now } = thread;
  const { limits } = runs.value;
  const until = now + pauseMsOf(waitMs, limits);
  runs.pause(until);
  openOffer(thread, { kind: "paused", cause, until }, limits === 0 ? participants.waitingUserId : null);
  // The driver holds what was submitted until a stop takes it back.
  requests.beginStop("recall", now);
  sendPendingStop(thread);
}

/** Returns the next wake-up time. */
export function resumeIfDue(thread: ThreadContext): number {
  const { pausedUntil } = thread.runs.value;
  if (pausedUntil !== null && pausedUntil <= thread.now) goOn(thread);
  return thread.runs.value.pausedUntil ?? NEVER;
}

/** Ends any pause, and asks pi to go on from where it stopped. */
export function goOn(thread: ThreadContext): void {
  closeOffer(thread);
  thread.runs.unpause();
  if (!thread.inbox.unread().some(({ kind }) => kind === "system")) storeSystemMessage(thread, CONTINUE_TEXT);
}

export type OfferAction = { readonly offerId: string } & (
  { readonly kind: "go-on" } | { readonly kind: "drop"; readonly reply: CommandReply }
);

export function acceptOffer(
  thread: ThreadContext,
  { id, person }: { readonly id: string; readonly person: Person },
  action: OfferAction,
): ActionResult {
  if (thread.runs.value.offer?.id !== action.offerId) return { kind: "moved-on" };
  thread.participants.beginTask(person.id, thread.now);
  if (action.kind === "go-on") {
    goOn(thread);
    return NO_RESULT;
  }
  closeOffer(thread);
  const receipt = { kind: "post", reply: action.reply } as const;
  return receiveMessage(thread, {
    id,
    kind: "queued",
    author: person,
    text: "Go on without it",
    job: createJob(coreContract.jobs.drop, {}),
    receipt,
  });
}
