/** A task is everything that pi does until no message is left to read. A long one ends with a mention of its author. */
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
