/** Keeps the thread up to date on what each unread message is waiting for. */
import { NEVER } from "../runtime/engine.ts";
import { timeouts } from "../runtime/timeouts.ts";
import { isPlain } from "./message.ts";
import { waitReasonOf } from "./next-submission.ts";
import type { ThreadContext } from "./thread.ts";

export function refreshReceipts(thread: ThreadContext): void {
  const unread = thread.inbox.unread();
  // A plain message's reaction is the same whatever it waits for.
  for (const message of unread.filter((each) => !isPlain(each)))
    thread.view.receipts.showWaiting(message, waitReasonOf(thread, unread, message), thread.assignment.machineName);
}

/** Shows or closes the notice that plain messages are waiting for the machine. Returns the next wake-up time. */
export function refreshOfflineNotice(thread: ThreadContext): number {
  const { connection, assignment } = thread;
  const { receipts } = thread.view;
  const first = connection.isReady ? undefined : thread.inbox.unread().find(isPlain);
  if (receipts.hasOfflineNotice) {
    if (!first) receipts.closeOfflineNotice(assignment.machineName);
    return NEVER;
  }
  // During a run, the progress message says that the machine is unreachable.
  if (!first || thread.runs.current || !thread.channel.isOpen) return NEVER;
  const quietSince = Math.max(first.storedAt, connection.value.socket.since, thread.plainMessages.value.lastPlainAt);
  const dueAt = quietSince + timeouts.offlineNoticeMs;
  if (thread.now < dueAt) return dueAt;
  receipts.showOfflineNotice(assignment.machineName);
  return NEVER;
}
