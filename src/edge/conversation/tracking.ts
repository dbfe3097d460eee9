/**
 * Follows a message that has a `trigger` to its outcome, which the Hub is told. Its work can span several runs, because
 * pi goes on by itself after a crash or a usage limit.
 */
import type { RecordedEvent } from "../../protocol/events.ts";
import type { FinalState, Outcome } from "../../protocol/message-state.ts";
import { NEVER } from "../runtime/engine.ts";
import { timeouts } from "../runtime/timeouts.ts";
import type { StallReason } from "./hooks.ts";
import { causes, type InboxMessage, isUnattended, limitingTriggerOf, type MessageContent } from "./message.ts";
import { isNothingToReport } from "./prompt.ts";
import type { Run } from "./state/session.ts";
import type { Tracked } from "./state/tracked.ts";
import { takeMention } from "./task.ts";
import type { ThreadContext } from "./thread.ts";
import type { RunEnding } from "./view.ts";

const DONE: Outcome = { kind: "done", cause: "", spent: 0 };

function spentSoFar({ session }: ThreadContext): number {
  return session.value.sessionInfo?.spent ?? 0;
}

/** Returns false if the message must not be stored, because it is a repeat or its thread was deleted. */
export function beginTracking(thread: ThreadContext, { id, trigger, author, budget }: MessageContent): boolean {
  const { tracked, channel, now } = thread;
  if (!trigger) return true;
  if (tracked.get(id)) return false;
  const fresh = { phase: "unread", spentBefore: 0, outcome: DONE, isQuiet: false } as const;
  const message = { ...fresh, id, at: now, trigger, authorId: author.id, budget };
  if (channel.isGone) tracked.end(message, { ...DONE, kind: "gone", cause: causes.threadGone });
  else tracked.replace(message);
  return !channel.isGone;
}

export function trackSettled(thread: ThreadContext, { id }: InboxMessage, state: FinalState): void {
  const { tracked } = thread;
  const message = tracked.get(id);
  if (message?.phase !== "unread") return;
  if (state.kind !== "read") return tracked.end(message, outcomeWithoutRun(state));
  if (tracked.running) finish(thread, tracked.running);
  tracked.replace({ ...message, phase: "running", spentBefore: spentSoFar(thread) });
}

function outcomeWithoutRun(state: FinalState): Outcome {
  if (state.kind === "failed") {
    const isRefused = state.cause === causes.notAllowed || state.cause === causes.notAdmitted;
    return { ...DONE, kind: isRefused ? "refused" : "failed", cause: state.cause };
  }
  if (state.kind !== "returned") return DONE;
  const isStop = state.why === "stop" || state.why === "clear";
  return { ...DONE, kind: isStop ? "stopped" : "failed", cause: causes.returned(state.why) };
}

export function trackRunEnded({ tracked }: ThreadContext, ending: RunEnding, cause: string = causes.interrupted): void {
  const { running } = tracked;
  const isFailure = ending !== "done" && ending !== "stopped";
  const outcome: Outcome = isFailure ? { ...DONE, kind: "failed", cause } : { ...DONE, kind: ending };
  if (running) tracked.replace({ ...running, outcome });
}

/** Must run before the next message is submitted. */
export function finishTrackedIfOver(thread: ThreadContext): void {
  const { tracked, runs, inbox } = thread;
  if (!tracked.running || runs.current || runs.value.pausedUntil !== null) return;
  if (!inbox.pending().some(({ kind }) => kind === "system")) finish(thread, tracked.running);
}

function finish(thread: ThreadContext, message: Tracked): void {
  const { trigger, authorId, outcome, isQuiet, spentBefore } = message;
  const spent = Math.max(0, spentSoFar(thread) - spentBefore);
  if (thread.channel.isBlocked) return thread.tracked.end(message, { kind: "failed", cause: causes.cannotPost, spent });
  const isDone = outcome.kind === "done";
  thread.tracked.end(message, { ...outcome, kind: isDone && isQuiet ? "quiet" : outcome.kind, spent });
  if (isDone && !isQuiet && isUnattended(trigger)) thread.hooks.onReported(trigger, authorId);
}

/** The answers of a run that nobody waits for notify nobody. If there is something to report, a mention follows them. */
export function postAnswer(thread: ThreadContext, answer: Extract<RecordedEvent, { kind: "answer" }>): void {
  const { tracked, participants, runs, session, view } = thread;
  const { running } = tracked;
  const isLastPiece = answer.isFinal === true && answer.at[1] === answer.pieces - 1;
  const post = (isQuiet: boolean): void => {
    const ending = isLastPiece ? { runId: runs.value.runCount, mentionId: takeMention(thread) } : null;
    view.output.postAnswer(session.value.session, answer, { isQuiet, ending });
  };
  if (!running || !isUnattended(running.trigger)) return post(false);
  const isQuiet = isNothingToReport(answer.text);
  tracked.replace({ ...running, isQuiet });
  if (isQuiet) view.output.postNotice({ kind: "nothing-to-report" });
  else post(participants.value.task === null);
}

/** When pi is asked to go on with tracked work, it may spend what is left of that work's budget. */
export function budgetFor(thread: ThreadContext, { kind, budget }: InboxMessage): number | undefined {
  const { running } = thread.tracked;
  if (kind !== "system" || running?.budget === undefined) return budget;
  return running.budget - (spentSoFar(thread) - running.spentBefore);
}

/** The thread was opened for this message, and nobody is watching it. */
export function hasOpenedUnattended({ channel }: ThreadContext, { id, trigger }: InboxMessage): boolean {
  return isUnattended(trigger) && channel.value.openedBy === id;
}

/** When pi is asked to go on with tracked work, that needs a sandbox or approvals if the work's own message did. */
export function needsGuard({ tracked }: ThreadContext, message: InboxMessage): boolean {
  const trigger = message.kind === "system" ? tracked.running?.trigger : message.trigger;
  return (limitingTriggerOf(trigger) ?? message).needsGuard === true;
}

/** The Hub has skipped a later run of the same trigger, because the work of this message has not ended. */
export function onSlotSkipped(thread: ThreadContext, messageId: string): void {
  const [run, message] = [thread.runs.current, thread.tracked.get(messageId)];
  if (run && message?.phase === "running") report(thread, run, message, "overlap");
}

/**
 * Nobody watches a run that is the work of an unattended message, or that holds one up, so that message's author is
 * told, once, if the run does not come to an end. Returns the next wake-up time.
 */
export function watchForStall(thread: ThreadContext): number {
  const { runs, tracked, connection, dialogs, now } = thread;
  const run = runs.current;
  const message = run && !run.isStallReported && tracked.unattended;
  if (!run || !message) return NEVER;
  // A question has pinged someone already, and a machine that was asleep has had no time to go on.
  if (!connection.isReady || dialogs.hasOpen) {
    if (run.progress) runs.amend({ progress: undefined });
    return NEVER;
  }
  const steps = runs.activity.total;
  // Each write is billed, so not every step is recorded.
  const isDue = !run.progress || (steps > run.progress.steps && now - run.progress.at >= timeouts.stalledRunMs / 10);
  const progress = run.progress && !isDue ? run.progress : { steps, at: now };
  if (isDue) runs.amend({ progress });
  if (now < progress.at + timeouts.stalledRunMs) return progress.at + timeouts.stalledRunMs;
  report(thread, run, message, "stall");
  return NEVER;
}

function report({ runs, hooks }: ThreadContext, run: Run, { trigger, authorId }: Tracked, why: StallReason): void {
  if (run.isStallReported || !isUnattended(trigger)) return;
  runs.amend({ isStallReported: true });
  hooks.onStalled(trigger, authorId, run, why);
}
