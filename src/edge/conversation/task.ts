/**
 * A task is everything that pi does until no message is left to read. A long one ends with a mention of its author, and
 * one that stops short ends with an offer to go on.
 */
import type { ThreadContext } from "./thread.ts";
import type { Notice } from "./view.ts";

/** pi has read this message. The task is timed from when it was sent, because its author has waited since then. */
export function beginTask(thread: ThreadContext, messageId: string): void {
  const message = thread.inbox.get(messageId);
  if (message && message.kind !== "system" && !message.trigger)
    thread.participants.beginTask(message.author.id, message.storedAt);
}

/** A run has ended with an answer. That ends the task too, unless people have sent more or the thread is paused. */
export function finishTask(thread: ThreadContext): void {
  const { task } = thread.participants.value;
  if (!task || thread.inbox.unread().some(({ trigger }) => !trigger) || thread.runs.value.pausedUntil !== null) return;
  const elapsedMs = thread.now - task.since;
  if (elapsedMs >= thread.pingAfterMs) endTaskWithMention(thread, { kind: "task-done", elapsedMs });
  else thread.participants.endTask();
}

export function endTaskWithMention({ participants, view }: ThreadContext, notice: Notice): void {
  view.output.postNotice(notice, participants.waitingUserId);
  participants.endTask();
}

/** The offer to go on follows a run that ended badly. A thread has at most one. */
export function openOffer(thread: ThreadContext, notice: Notice, mentionId: string | null): void {
  const { runs, view, now } = thread;
  closeOffer(thread);
  const id = `${runs.value.runCount}-${now}`;
  runs.setOffer({ id, cause: notice.kind === "run-failed" ? notice.cause : null });
  view.output.postOffer(id, notice, mentionId);
}

export function closeOffer({ runs, view }: ThreadContext): void {
  const { offer } = runs.value;
  if (!offer) return;
  view.output.closeOffer(offer.id);
  runs.setOffer(null);
}

/** pi has stopped short. If no message is waiting to go on with, the person who waits for pi is told, and offered to. */
export function reportSetback(thread: ThreadContext, notice: Notice): void {
  const { inbox, participants, view } = thread;
  if (inbox.unread().some(({ job, trigger }) => !job && !trigger)) return view.output.postNotice(notice);
  openOffer(thread, notice, participants.waitingUserId);
  participants.endTask();
}
