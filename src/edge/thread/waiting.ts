/** Keeps the thread's account of what its unread messages are waiting for up to date. */
import { timeouts } from "../runtime/timeouts.ts";
import { NEVER } from "../engine.ts";
import { notices } from "../render/notices.ts";
import { renderWaiting } from "../render/receipt.ts";
import { unread } from "./inbox.ts";
import { waitOf } from "./next-step.ts";
import { receiptKey } from "./receipts.ts";
import { machineOf, type ThreadState } from "./state.ts";

export function refreshReceipts(thread: ThreadState): void {
  const head = thread.head.value;
  const messages = unread(thread);
  for (const message of messages) {
    if (message.plainIn !== undefined) continue;
    thread.outbox.revise(
      receiptKey(message.id),
      renderWaiting(message, waitOf(thread, messages, message), machineOf(head)),
    );
  }
}

/** A reaction cannot name a machine, so plain messages share one notice. Gives the time at which it is due. */
export function refreshAwayNotice(thread: ThreadState): number {
  const { link, place, threadId, run, awayNotice } = thread.head.value;
  const machine = machineOf(thread.head.value);
  const first = link.phase === "ready" ? undefined : unread(thread).find(({ plainIn }) => plainIn !== undefined);
  if (awayNotice !== null) {
    if (first) return NEVER;
    thread.outbox.revise(awayNotice, notices.wasAway(machine), "closed");
    thread.head.update({ awayNotice: null });
  }
  // During a run, the progress message says it.
  if (!first || run || place.kind !== "open") return NEVER;
  const dueAt = Math.max(first.storedAt, link.since, thread.head.value.lastPlainAt) + timeouts.offlineNoticeMs;
  if (thread.now < dueAt) return dueAt;
  const key = thread.outbox.add({ to: { kind: "channel", id: threadId }, body: notices.away(machine), life: "live" });
  thread.head.update({ awayNotice: key });
  return NEVER;
}
