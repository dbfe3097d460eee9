/**
 * Follows a message from a schedule, a hook or `tiller send` to its outcome, which the Hub is told. Its work can span
 * several runs, because pi goes on by itself after a crash or a usage limit.
 */
import type { RecordedEvent } from "../../protocol/events.ts";
import type { FinalState } from "../../protocol/message-state.ts";
import type { Outcome } from "../../protocol/sending.ts";
import { causes } from "./causes.ts";
import type { InboxMessage, MessageContent } from "./message.ts";
import { isNothingToReport } from "./prompt.ts";
import type { Tracked } from "./state/tracked.ts";
import type { ThreadContext } from "./thread.ts";
import type { RunEnding } from "./view.ts";

/** With nobody writing, pi may schedule this many prompts in a row before a person has to confirm the next. */
const SCHEDULED_UNASKED = 5;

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
  if (!inbox.unread().some(({ kind }) => kind === "system")) finish(thread, tracked.running);
}

function finish(thread: ThreadContext, message: Tracked): void {
  const { trigger, authorId, outcome, isQuiet, spentBefore } = message;
  const spent = Math.max(0, spentSoFar(thread) - spentBefore);
  if (thread.channel.isBlocked) return thread.tracked.end(message, { kind: "failed", cause: causes.cannotPost, spent });
  const isDone = outcome.kind === "done";
  thread.tracked.end(message, { ...outcome, kind: isDone && isQuiet ? "quiet" : outcome.kind, spent });
  if (isDone && !isQuiet && trigger.kind !== "machine")
    thread.view.output.postNotice({ kind: "trigger-report", trigger }, authorId);
}

/** The answers of a run that nobody waits for notify nobody. If there is something to report, a mention follows them. */
export function postAnswer(thread: ThreadContext, answer: Extract<RecordedEvent, { kind: "answer" }>): void {
  const { tracked, participants, session, view } = thread;
  const { running } = tracked;
  if (!running || running.trigger.kind === "machine") return view.output.postAnswer(session.value.session, answer);
  const isQuiet = isNothingToReport(answer.text);
  tracked.replace({ ...running, isQuiet });
  if (isQuiet) view.output.postNotice({ kind: "nothing-to-report" });
  else view.output.postAnswer(session.value.session, answer, participants.value.task === null);
}

/** When pi is asked to go on with tracked work, it may spend what is left of that work's budget. */
export function budgetFor(thread: ThreadContext, { kind, budget }: InboxMessage): number | undefined {
  const { running } = thread.tracked;
  if (kind !== "system" || running?.budget === undefined) return budget;
  return running.budget - (spentSoFar(thread) - running.spentBefore);
}

/** A schedule or a hook has opened this thread for the message. */
export function isUnattended({ channel }: ThreadContext, { id, trigger }: InboxMessage): boolean {
  return trigger !== undefined && trigger.kind !== "machine" && channel.value.openedBy === id;
}

/** When pi is asked to go on with a hook's work, that needs a sandbox or approvals just as the hook's message did. */
export function needsGuard({ tracked }: ThreadContext, message: InboxMessage): boolean {
  const trigger = message.kind === "system" ? tracked.running?.trigger : message.trigger;
  return (trigger?.kind === "hook" ? trigger : message).needsGuard === true;
}

export function onScheduled(thread: ThreadContext, event: Extract<RecordedEvent, { kind: "schedule" }>): void {
  const { tracked, participants, channel, assignment } = thread;
  const { at, when, zone, askedAt, prompt } = event;
  const { threadId } = channel.value;
  const trigger = tracked.running?.trigger;
  const authorId = participants.value.task?.authorId ?? tracked.running?.authorId ?? participants.value.lastAuthorId;
  tracked.setScheduledInRow(tracked.value.scheduledInRow + 1);
  // The body of a webhook may have talked pi into this.
  const isUnasked = tracked.value.scheduledInRow > SCHEDULED_UNASKED || trigger?.kind === "hook";
  const id = `${threadId}-${askedAt}-${at[0]}`;
  tracked.addScheduleReport({
    kind: "schedule",
    id,
    threadId,
    parentId: assignment.value.placement?.parentId ?? null,
    author: authorId && !isUnasked ? { id: authorId, name: "pi" } : null,
    waitingUserId: participants.waitingUserId,
    payerId: trigger && trigger.kind !== "machine" ? trigger.id : undefined,
    when,
    zone,
    askedAt,
    prompt,
  });
}

export function onScheduleChanges(
  thread: ThreadContext,
  { at, changes }: Extract<RecordedEvent, { kind: "schedule-changes" }>,
): void {
  const { threadId } = thread.channel.value;
  const id = `changes-${thread.session.value.session}-${at[0]}`;
  thread.tracked.addScheduleReport({ kind: "schedule-changes", id, threadId, changes });
}
