/** A task is everything that pi does until no message is left to read. A long one ends with a mention of its author. */
import type { ThreadContext } from "./thread.ts";
import type { Notice } from "./view.ts";

/** pi has read this message. The task is timed from when it was sent, because its author has waited since then. */
export function beginTask(thread: ThreadContext, messageId: string): void {
  const message = thread.inbox.get(messageId);
  if (message && message.kind !== "system") thread.participants.beginTask(message.author.id, message.storedAt);
}

/** A run has ended by itself, with an error if `failure` is given. That ends the task too, unless more is unread. */
export function finishTask(thread: ThreadContext, failure: string | null): void {
  const { task } = thread.participants.value;
  const notice: Notice | null = failure === null ? null : { kind: "run-failed", cause: failure };
  if (task && thread.inbox.unread().length === 0) {
    const elapsedMs = thread.now - task.since;
    if (elapsedMs >= thread.pingAfterMs) return endTaskWithMention(thread, notice ?? { kind: "task-done", elapsedMs });
    thread.participants.endTask();
  }
  if (notice) thread.view.output.postNotice(notice);
}

export function endTaskWithMention({ participants, view }: ThreadContext, notice: Notice): void {
  view.output.postNotice(notice, participants.waitingUserId);
  participants.endTask();
}
