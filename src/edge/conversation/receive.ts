/** The one entry point for messages, whatever their source. */
import * as v from "valibot";
import { id as idSchema } from "../../protocol/fields.ts";
import { openThread, resumePosting } from "./channel.ts";
import { applyChange } from "./edits.ts";
import { settle, storeMessage } from "./inbox.ts";
import type { IncomingMessage } from "./message.ts";
import type { ThreadContext } from "./thread.ts";
import { beginTracking } from "./tracking.ts";
import { type ActionResult, NO_RESULT } from "./view.ts";

/**
 * The Gateway and the Hub can repeat a message days later, so plain messages, tracked ones and a thread's first
 * message are remembered in the Thread's record. The ids of all others go in the idempotency log, which keeps them briefly.
 */
export function isRememberedInRecord({ receipt, newThread, trigger }: IncomingMessage): boolean {
  return receipt.kind === "reaction" || newThread !== undefined || trigger !== undefined;
}

export function receiveMessage(thread: ThreadContext, message: IncomingMessage): ActionResult {
  const { id, author, text, attached, quote, receipt, newThread } = message;
  // A worker refuses a frame with any other id, and would reconnect for ever.
  if (!v.is(idSchema, id)) throw new Error("A message's id must have 1 to 64 characters.");
  if (!rememberFirstDelivery(thread, message) || !beginTracking(thread, message)) return NO_RESULT;
  resumePosting(thread);
  if (newThread) openThread(thread, message, newThread);

  // An author who is waiting for a response is refused in it. Other messages fail later, when their turn comes.
  if (receipt.kind === "post" && receipt.reply && !thread.assignment.admits(author.id))
    return { kind: "not-admitted", machine: thread.assignment.machineName, text };
  if (receipt.kind === "reaction" && receipt.isContentHidden) {
    thread.view.output.postNotice({ kind: "content-hidden", messageId: id });
    return NO_RESULT;
  }
  if (receipt.kind === "reaction" && text === "" && !attached && !quote) {
    thread.view.output.postNotice({ kind: "empty-message", messageId: newThread ? undefined : id });
    return NO_RESULT;
  }

  if (repeatsUnfinishedJob(thread, message)) return { kind: "already-sent" };
  const instead = thread.hooks.beforeStore(message);
  if (instead !== null) return { kind: "not-needed", text: instead };
  storeMessage(thread, message);
  const why = receipt.kind === "reaction" ? thread.plainMessages.stopAfter(id) : null;
  const stored = thread.inbox.get(id);
  if (why && stored?.state.kind === "waiting") settle(thread, stored, { kind: "returned", why });
  return { kind: "stored", messageId: id };
}

/** A second press of Merge or Push must not get a result of its own. */
function repeatsUnfinishedJob({ inbox }: ThreadContext, { kind, job }: IncomingMessage): boolean {
  return kind === "queued" && job !== undefined && JSON.stringify(inbox.unread().at(-1)?.job) === JSON.stringify(job);
}

/** Returns false if the Thread's record shows that the message is a repeat. */
function rememberFirstDelivery(
  thread: ThreadContext,
  { id, author, text, postTitle, attached, receipt, newThread }: IncomingMessage,
): boolean {
  const { channel, plainMessages, inbox } = thread;
  if (receipt.kind === "post") return !newThread || channel.value.openedBy !== id;
  if (plainMessages.wasPruned(id)) return false;
  const { editedAt, isContentHidden, channelId } = receipt;
  if (plainMessages.get(id)) {
    // A repeat that was fetched later can contain an edit that the first delivery did not have.
    if (!isContentHidden)
      applyChange(thread, id, editedAt, { kind: "edit", text, postTitle, files: attached?.files ?? [] });
    return false;
  }
  plainMessages.add(
    { id, editedAt, authorId: author.id, channelId },
    thread.now,
    (each) => inbox.get(each) !== undefined,
  );
  return true;
}
