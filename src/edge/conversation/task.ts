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

/** The task goes on while people have sent more, or the thread is paused. */
function isTaskOver({ inbox, runs }: ThreadContext): boolean {
  return !inbox.unread().some(({ trigger }) => !trigger) && runs.value.pausedUntil === null;
}

/**
 * Returns the person whom pi's final answer should mention, if it ends a long task. That is decided before the run has
 * ended, because a mention that is edited into a post notifies nobody.
 */
export function takeMention(thread: ThreadContext): string | null {
  const { participants, now } = thread;
  const { task } = participants.value;
  if (!task || !isTaskOver(thread) || now - task.since < thread.pingAfterMs) return null;
  participants.markMentioned(now);
  return task.authorId;
}

/** A run or a command has ended well. If that ends a long task, and no answer has mentioned its author, a notice does. */
export function finishTask(thread: ThreadContext): void {
  const { task } = thread.participants.value;
  if (!task || !isTaskOver(thread)) return;
  if (!task.isMentioned && thread.now - task.since >= thread.pingAfterMs)
    endTaskWithMention(thread, { kind: "task-done" });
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
