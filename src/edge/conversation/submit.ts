/** Sends the next unread message to the worker. */
import { settle } from "./inbox.ts";
import type { InboxMessage } from "./message.ts";
import { type NextStep, nextStep } from "./next-step.ts";
import { promptText } from "./prompt.ts";
import type { ThreadContext } from "./thread.ts";

/** Returns the next message, without submitting it, if it has to be fetched from the chat again first. */
export function submitNext(thread: ThreadContext): InboxMessage | null {
  const step = settleUnsubmittable(thread);
  if (step.kind === "refetch") return step.message;
  if (step.kind !== "start" && step.kind !== "steer") return null;
  const requestNumber = thread.requests.nextNumber();
  thread.inbox.replace({
    ...step.message,
    state: { kind: "submitted", requestNumber, branch: step.kind, taken: false },
  });
  sendSubmitFrame(thread, step.message, requestNumber);
  return null;
}

/** Settles the messages at the front of the queue that must not be submitted, and returns the step after them. */
function settleUnsubmittable(thread: ThreadContext): NextStep {
  const stale: InboxMessage[] = [];
  for (;;) {
    const step = nextStep(thread, thread.inbox.unread(), thread.now);
    if (step.kind === "fail") settle(thread, step.message, { kind: "failed", cause: step.cause });
    else if (step.kind === "stale") {
      if (step.message.kind !== "system") stale.push(step.message);
      settle(thread, step.message, { kind: "returned", why: "stale" });
    } else {
      if (stale[0]) thread.view.output.postNotice({ kind: "stale-messages", count: stale.length }, stale[0].author.id);
      return step;
    }
  }
}

export function sendSubmitFrame(thread: ThreadContext, message: InboxMessage, requestNumber: number): void {
  const { id, isRetry, attached, isInvocation = false, job = null } = message;
  thread.sendFrame({
    type: "submit",
    requestNumber,
    session: thread.session.value.session,
    id,
    text: promptText(message),
    files: attached?.files ?? [],
    isInvocation,
    job,
    isRetry,
  });
}
