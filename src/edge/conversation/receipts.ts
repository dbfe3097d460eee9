/** Keeps the thread up to date on what each unread message is waiting for. */
import { NEVER } from "../runtime/engine.ts";
import { timeouts } from "../runtime/timeouts.ts";
import { isPlain } from "./message.ts";
import { waitReasonOf } from "./next-submission.ts";
import { answerOfferOf } from "./reply-answers.ts";
import type { ThreadContext } from "./thread.ts";

export function refreshReceipts(thread: ThreadContext): void {
  const unread = thread.inbox.unread();
  // A plain message's reaction is the same whatever it waits for, but it has a post too if it may answer a question.
  for (const message of unread.filter((each) => !isPlain(each) || each.dialogId !== undefined)) {
    const reason = waitReasonOf(thread, unread, message);
    thread.view.receipts.showWaiting(message, reason, thread.assignment.machineName, answerOfferOf(thread, message));
  }
}

/** Shows or closes the notice that plain messages are waiting for the machine to have room for another session. */
export function refreshCapacityNotice({ session, inbox, connection, assignment, view }: ThreadContext): void {
  const isWaiting = session.value.capacityWait !== null && inbox.unread().some(isPlain);
  if (isWaiting === view.receipts.hasWaitNotice("capacity")) return;
  if (!isWaiting) view.receipts.closeWaitNotice("capacity", assignment.machineName);
  else if (connection.isReady) view.receipts.showWaitNotice("capacity", assignment.machineName);
}

/** Shows or closes the notice that plain messages are waiting for the machine. Returns the next wake-up time. */
export function refreshOfflineNotice(thread: ThreadContext): number {
  const { connection, assignment } = thread;
  const { receipts } = thread.view;
  const first = connection.isReady ? undefined : thread.inbox.unread().find(isPlain);
  if (receipts.hasWaitNotice("offline")) {
    if (!first) receipts.closeWaitNotice("offline", assignment.machineName);
    return NEVER;
  }
  // During a run, the progress message says that the machine is unreachable.
  if (!first || thread.runs.current || !thread.channel.isOpen) return NEVER;
  const quietSince = Math.max(first.storedAt, connection.value.socket.since, thread.plainMessages.value.lastPlainAt);
  const dueAt = quietSince + timeouts.offlineNoticeMs;
  if (thread.now < dueAt) return dueAt;
  receipts.showWaitNotice("offline", assignment.machineName);
  return NEVER;
}
