/**
 * Edits and deletions of plain messages. A change applies if pi has not read the message. Otherwise its author is told
 * that it came too late.
 */
import { isUnread } from "../../protocol/message-state.ts";
import { storeWithChange } from "./inbox.ts";
import { isPlain, type MessageChange } from "./message.ts";
import { DELETED_AT } from "./state/plain-messages.ts";
import { requestStop } from "./stop.ts";
import type { ThreadContext } from "./thread.ts";
import type { FetchedMessage } from "./view.ts";

/** `editedAt` is ignored for a deletion. An edit that is no newer than the last is a repeat, or only a link preview. */
export function applyChange(thread: ThreadContext, id: string, editedAt: number, change: MessageChange): void {
  const { plainMessages, inbox, view } = thread;
  const known = plainMessages.get(id);
  const changedAt = change.kind === "delete" ? DELETED_AT : editedAt;
  if (!known || changedAt <= known.editedAt) return;
  plainMessages.amend(id, { editedAt: changedAt });

  const message = inbox.get(id);
  if (!message) return reportTooLate(thread, id, change, known);
  if (message.state.kind === "submitted") {
    // Only the worker knows whether pi has read it by now.
    inbox.replace({ ...message, change });
    requestStop(thread, "recall");
    return;
  }
  storeWithChange(thread, { ...message, change });
  const edited = inbox.get(id);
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

/** A message that could not be fetched is submitted as it is. If a link has expired, the worker reports that. */
export function onRefetched(thread: ThreadContext, id: string, fetched: FetchedMessage): void {
  const message = thread.inbox.get(id);
  if (!message) return;
  const freshUrls = new Map(fetched.kind === "found" ? fetched.files.map((file) => [file.id, file.url]) : []);
  const files = (message.attached?.files ?? []).map((file) => ({ ...file, url: freshUrls.get(file.id) ?? file.url }));
  thread.inbox.replace({
    ...message,
    attached: message.attached && { ...message.attached, files },
    fetchedAt: thread.now,
  });

  if (fetched.kind === "deleted") applyChange(thread, id, 0, { kind: "delete" });
  if (fetched.kind === "found" && isPlain(message)) {
    const remaining = files.filter((file) => freshUrls.has(file.id));
    applyChange(thread, id, fetched.editedAt, { kind: "edit", text: fetched.text, files: remaining });
  }
}
