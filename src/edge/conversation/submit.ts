/** Sends the next unread message to the worker, and every waiting side task. */
import { settle } from "./inbox.ts";
import { type InboxMessage, isUnattended, type TriggerRef } from "./message.ts";
import { type NextSubmission, nextSubmission } from "./next-submission.ts";
import { promptText } from "./prompt.ts";
import type { ThreadContext } from "./thread.ts";
import { budgetFor, hasOpenedUnattended, needsGuard } from "./tracking.ts";

const LATE_AFTER_MS = 60_000;

/** Returns the next message, without submitting it, if something has to be looked up first. */
export function submitNext(thread: ThreadContext): Extract<NextSubmission, { kind: "recheck" }> | null {
  for (;;) {
    const next = settleUnsubmittable(thread);
    if (next.kind === "recheck") return next;
    if (next.kind === "prepare") thread.hooks.prepare(next.message);
    if (next.kind !== "start" && next.kind !== "steer") return null;
    const requestNumber = thread.requests.nextNumber();
    const trigger = withLateness(next.message.trigger, thread.now);
    thread.inbox.delivery.markSubmitted(next.message.id, requestNumber, next.kind, trigger, thread.now);
    sendSubmitFrame(thread, { ...next.message, trigger }, requestNumber);
  }
}

function withLateness(trigger: TriggerRef | undefined, now: number): TriggerRef | undefined {
  if (!isUnattended(trigger) || now - trigger.dueAt < LATE_AFTER_MS) return trigger;
  return { ...trigger, lateMs: now - trigger.dueAt };
}

/** Settles the messages at the front of the queue that must not be submitted, and returns what to do after them. */
function settleUnsubmittable(thread: ThreadContext): NextSubmission {
  const stale: InboxMessage[] = [];
  for (;;) {
    const next = nextSubmission(thread, thread.inbox.unread());
    if (next.kind === "fail") settle(thread, next.message, { kind: "failed", cause: next.cause });
    else if (next.kind === "forgotten") settle(thread, next.message, next.state);
    else if (next.kind === "stale") {
      if (next.message.kind !== "system") stale.push(next.message);
      settle(thread, next.message, { kind: "returned", why: "stale" });
    } else {
      if (stale[0])
        thread.view.output.postNotice({ kind: "stale-messages", count: stale.length }, stale[0].author.id || null);
      return next;
    }
  }
}

export function sendSubmitFrame(thread: ThreadContext, message: InboxMessage, requestNumber: number): void {
  const { id, isRetry, attached, isInvocation = false, job = null, model, base, from } = message;
  const ownLength = message.kind === "system" ? 0 : message.text.length;
  thread.sendFrame({
    type: "submit",
    requestNumber,
    session: thread.session.value.session,
    id,
    text: promptText(message, thread.hooks),
    files: attached?.files ?? [],
    isInvocation,
    job,
    isRetry,
    knownEntries: thread.session.value.knownEntries,
    ...(model && { model }),
    ...(base && { base }),
    ...(from && { from }),
    ...(ownLength > 0 && { ownLength }),
    budget: budgetFor(thread, message),
    ...(hasOpenedUnattended(thread, message) && { isUnattended: true }),
    ...(needsGuard(thread, message) && { needsGuard: true }),
    ...(!job && thread.hooks.isReadOnly(message) && { isReadOnly: true }),
  });
}
