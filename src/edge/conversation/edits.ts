/**
 * Edits and deletions of plain messages. A change applies if pi has not read the message. Otherwise its author is told
 * that it came too late.
 */
import { isUnread } from "../../protocol/message-state.ts";
import { applyPendingChange, settle } from "./inbox.ts";
import { causes, type InboxMessage, isPlain, type MessageChange, type Quote } from "./message.ts";
import type { FetchedMessage, Rechecked } from "./next-submission.ts";
import { DELETED_AT } from "./state/plain-messages.ts";
import { requestStop } from "./stop.ts";
import type { ThreadContext } from "./thread.ts";

/** `editedAt` is ignored for a deletion. An edit that is no newer than the last is a repeat, or only a link preview. */
export function applyChange(thread: ThreadContext, id: string, editedAt: number, change: MessageChange): void {
  const { plainMessages, inbox } = thread;
  const known = plainMessages.get(id);
  const changedAt = change.kind === "delete" ? DELETED_AT : editedAt;
  if (known && changedAt <= known.editedAt) return;
  for (const each of inbox.all()) {
    const { quote } = each;
    if (quote?.messageId === id)
      replaceQuote(thread, each, change.kind === "edit" ? { ...quote, text: change.text } : undefined);
  }
  if (!known) return;
  plainMessages.amend(id, { editedAt: changedAt });

  const message = inbox.get(id);
  if (message) changeMessage(thread, message, change);
  else reportTooLate(thread, id, change, known);
}

export function changeMessage(thread: ThreadContext, message: InboxMessage, change: MessageChange): void {
  const { inbox, view } = thread;
  inbox.text.setPending(message.id, change);
  // Only the worker knows whether pi has read it by now.
  if (message.state.kind === "submitted") return void requestStop(thread, "recall");
  applyPendingChange(thread, message.id);
  const edited = inbox.get(message.id);
  if (edited && !isUnread(edited.state)) view.receipts.showEdited(edited, edited.state);
}

function reportTooLate(
  { view: { output } }: ThreadContext,
  messageId: string,
  { kind: change }: MessageChange,
  { wasRead, authorId }: { readonly wasRead: boolean; readonly authorId: string },
): void {
  if (change === "edit")
    output.postNotice(
      wasRead ? { kind: "changed-after-read", change, messageId } : { kind: "edit-ignored", messageId },
      authorId,
    );
  // Many messages can be deleted at once, and one notice covers them all.
  else if (wasRead) output.postNoticeOnce({ kind: "changed-after-read", change, messageId }, authorId);
}

/** A quote follows its original. */
function replaceQuote(thread: ThreadContext, message: InboxMessage, quote: Quote | undefined): void {
  if (quote?.text === message.quote?.text) return;
  thread.inbox.text.replaceQuote(message, quote);
  if (message.state.kind === "submitted") requestStop(thread, "recall");
  else applyPendingChange(thread, message.id);
}

/** A message that could not be fetched is submitted as it is. If a link has expired, the worker reports that. */
export function onRechecked(thread: ThreadContext, id: string, { fetched, isAllowed, starter }: Rechecked): void {
  const known = thread.inbox.get(id);
  if (known?.state.kind !== "waiting") return;
  if (!isAllowed) return settle(thread, known, { kind: "failed", cause: causes.notAllowed });
  if (fetched.kind === "found") thread.inbox.text.renewLinks(known, fetched.files);
  thread.inbox.lookup.markDone(known, thread.now, starter);
  if (isPlain(known)) onFetched(thread, id, fetched);
}

/** Applies whatever has changed in a plain message without an event. */
export function onFetched(thread: ThreadContext, id: string, fetched: FetchedMessage): void {
  if (fetched.kind === "deleted") return applyChange(thread, id, 0, { kind: "delete" });
  if (fetched.kind !== "found") return;
  const message = thread.inbox.get(id);
  if (message?.quote?.messageId !== undefined) replaceQuote(thread, message, fetched.quote);
  const { editedAt, text, postTitle, files } = fetched;
  applyChange(thread, id, editedAt, { kind: "edit", text, postTitle, files });
}
