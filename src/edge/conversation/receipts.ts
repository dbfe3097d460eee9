/** Keeps the thread up to date on what each unread message is waiting for. */
import { NEVER } from "../runtime/engine.ts";
import { timeouts } from "../runtime/timeouts.ts";
import { isPlain } from "./message.ts";
import { reasonToWaitForMachine, silenceNoticedAt, waitReasonOf } from "./next-submission.ts";
import { suggestedAnswerOf } from "./reply-answers.ts";
import type { ThreadContext } from "./thread.ts";
import type { WaitReason } from "./view.ts";

/** Returns the next wake-up time. */
export function refreshReceipts(thread: ThreadContext): number {
  const unread = thread.inbox.unread();
  // A plain message's reaction is the same whatever it waits for, but it has a post too if it may answer a question,
  // or has a transcript.
  for (const message of thread.inbox
    .pending()
    .filter((each) => !isPlain(each) || each.dialogId !== undefined || each.voice)) {
    const reason = waitReasonOf(thread, unread, message);
    thread.view.receipts.showWaiting(
      message,
      reason,
      thread.assignment.machineName,
      suggestedAnswerOf(thread, message),
    );
  }
  const silentAt = silenceNoticedAt(thread, unread);
  return silentAt > thread.now ? silentAt : NEVER;
}

/** The thread shows these reasons already, in a question, a notice or a progress message. */
const EVIDENT_REASONS: readonly WaitReason[] = [
  "machine",
  "outdated-worker",
  "outdated-edge",
  "thread-creation",
  "usage-limit",
  "terminal",
  "dialog",
  "answer",
];

/** Shows or closes the notice that says why else plain messages wait. Returns the next wake-up time. */
export function refreshHeldNotice(thread: ThreadContext): number {
  const { inbox, connection, assignment, runs, now } = thread;
  const { receipts } = thread.view;
  const unread = inbox.unread();
  const first = unread.find(isPlain);
  const reason = first && waitReasonOf(thread, unread, first);
  const isShown = receipts.hasWaitNotice("held");
  if (
    !first ||
    !reason ||
    // A message that a feature is preparing has a post of its own.
    typeof reason === "object" ||
    EVIDENT_REASONS.includes(reason) ||
    (runs.current && reason !== "lookup")
  ) {
    if (isShown) receipts.closeWaitNotice("held", assignment.machineName);
    return NEVER;
  }
  const quietSince = Math.max(first.receivedAt, connection.value.socket.since, connection.value.eventAt);
  const dueAt =
    reason === "capacity" || reason === "disk" || reason === "login" ? now : quietSince + timeouts.heldNoticeMs;
  if (now < dueAt) return dueAt;
  receipts.showWaitNotice("held", reason, assignment.machineName);
  return NEVER;
}

/** Shows or closes the notice that plain messages are waiting for the machine. Returns the next wake-up time. */
export function refreshOfflineNotice(thread: ThreadContext): number {
  const { connection, assignment } = thread;
  const { receipts } = thread.view;
  const first =
    connection.isReady || thread.runs.value.pausedUntil !== null ? undefined : thread.inbox.unread().find(isPlain);
  const reason = reasonToWaitForMachine(thread);
  if (receipts.hasWaitNotice("offline")) {
    if (!first) receipts.closeWaitNotice("offline", assignment.machineName);
    else if (!connection.isConnected) receipts.showWaitNotice("offline", reason, assignment.machineName);
    return NEVER;
  }
  // During a run, the progress message says that the machine is unreachable, but not what to update.
  if (!first || (thread.runs.current && reason === "machine") || !thread.channel.isOpen) return NEVER;
  const quietSince = Math.max(first.storedAt, connection.value.socket.since, thread.plainMessages.value.lastPlainAt);
  const dueAt = quietSince + timeouts.offlineNoticeMs;
  if (thread.now < dueAt) return dueAt;
  receipts.showWaitNotice("offline", reason, assignment.machineName);
  return NEVER;
}
