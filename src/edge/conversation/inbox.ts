/** How a message enters the inbox, and how it leaves. */
import type { Job } from "../../protocol/contract.ts";
import { SYSTEM_ID_PREFIX } from "../../protocol/fields.ts";
import { type FinalState, isUnread } from "../../protocol/message-state.ts";
import {
  causes,
  type InboxMessage,
  type IncomingMessage,
  isPlain,
  type MessageContent,
  withEditApplied,
} from "./message.ts";
import { waitReasonOf } from "./next-submission.ts";
import type { Placement } from "./placement.ts";
import { bylineFor } from "./prompt.ts";
import type { ThreadContext } from "./thread.ts";
import { trackSettled } from "./tracking.ts";

export const UNREAD_LIMIT = 50;
/** This many returned and failed messages can be sent again. The buttons of older ones say that they are too old. */
export const RESENDABLE_KEPT = 100;
/** If more messages than this are returned at once, a post for each would take Discord several seconds. */
export const SEPARATE_RECEIPTS = 3;

/** Stores a person's message and shows its receipt. A message that cannot be accepted fails at once, and offers Run. */
export function storeMessage(thread: ThreadContext, incoming: IncomingMessage): void {
  const { receipt, newThread: _, ...content } = incoming;
  const { inbox, participants, assignment, view, now } = thread;
  const isFull = inbox.pending().length >= UNREAD_LIMIT;
  const isElsewhere = asksForOtherPlacement(thread, content.placement);
  const isBaseTooLate = content.base !== undefined && hasBegun(thread) && !isUnusedStart(thread, content.base);
  const isFromTooLate = content.from !== undefined && hasBegun(thread);
  const { threadId, openedBy } = thread.channel.value;
  const isFirstInPeoplesThread = inbox.value.messageCount === 0 && openedBy === null && content.id !== threadId;
  const message = inbox.append({
    ...content,
    plainChannelId: receipt.kind === "reaction" ? receipt.channelId : undefined,
    storedAt: receipt.kind === "reaction" ? Math.min(now, receipt.sentAt) : now,
    receivedAt: now,
    needsStarter: (isFirstInPeoplesThread && !content.job && !content.isInvocation) || undefined,
    byline: bylineFor(participants.value.speakers, content.author),
    dialogId: mayBeAnswer(content) ? thread.dialogs.latestUnanswered?.id : undefined,
  });
  participants.setLastAuthor(content.author.id);
  participants.addSpeaker(content);
  thread.hooks.onStored(message);
  // The Gateway subscribes to a thread by itself when it has delivered a plain message there.
  if (receipt.kind === "post") thread.plainMessages.subscribe(view.channel.chatIdOf(content.id));
  if (!assignment.value.placement) {
    const title = view.channel.titleFor(content);
    assignment.setPlacement({ parentId: null, ...content.placement, title, authorId: content.author.id });
  }

  const reason = waitReasonOf(thread, inbox.unread(), message);
  view.receipts.showStored(message, reason, assignment.machineName, receipt.kind === "post" ? receipt.reply : null);
  if (isFull) settle(thread, message, { kind: "failed", cause: causes.inboxFull(UNREAD_LIMIT) });
  else if (isElsewhere) settle(thread, message, { kind: "failed", cause: causes.otherPlacement });
  else if (isBaseTooLate) settle(thread, message, { kind: "failed", cause: causes.tooLateFor("base") });
  else if (isFromTooLate) settle(thread, message, { kind: "failed", cause: causes.tooLateFor("from") });
}

function mayBeAnswer({ kind, job, isInvocation, quote }: MessageContent): boolean {
  return kind === "prompt" && !job && !isInvocation && (quote?.kind ?? "reply") === "reply";
}

/** Stores the Thread's own request to pi, or its own job if `job` is given. Neither has a receipt. */
export function storeSystemMessage({ inbox, now }: ThreadContext, text: string, job?: Job): void {
  // The time keeps the id from repeating one that pi read before the edge's storage was restored or deleted.
  const id = `${SYSTEM_ID_PREFIX}${now}-${inbox.value.messageCount}`;
  inbox.append({ id, kind: "system", author: { id: "", name: "" }, text, job, storedAt: now, receivedAt: now });
}

/** A thread stays in the project and the folder of its first message. */
function asksForOtherPlacement(thread: ThreadContext, { target, worktree, origin }: Partial<Placement> = {}): boolean {
  const { placement: first, assignment } = thread.assignment.value;
  if (!first) return false;
  const { sessionInfo } = thread.session.value;
  const current = assignment ?? first.target;
  const isSameTarget =
    target?.machineId === current?.machineId && target?.project === (sessionInfo?.project ?? current?.project);
  // If the first message left the choice to the machine, which has yet to report it, `nextSubmission` checks this later.
  const hasWorktree = sessionInfo?.hasWorktree ?? first.worktree;
  const isSameFolder = worktree === undefined || hasWorktree === undefined || worktree === hasWorktree;
  return origin !== undefined || (target !== undefined && !isSameTarget) || !isSameFolder;
}

/** The thread has its folder, or a message that will decide on it. After a first message that failed, it has neither. */
export function hasBegun({ session, inbox }: ThreadContext): boolean {
  return session.value.sessionInfo !== null || inbox.pending().length > 0;
}

/** The first message made a worktree from that base, and then failed before pi had read anything. */
function isUnusedStart({ session, inbox }: ThreadContext, base: string): boolean {
  const { sessionInfo, knownEntries, session: number } = session.value;
  const start = sessionInfo?.startedFrom;
  const isSame = start === base || start?.replace(/^[^/]+\//, "") === base;
  return isSame && knownEntries === 0 && number === 0 && inbox.pending().length === 0;
}

/** Applies any edit or deletion that its author has made to a message which pi does not have. */
export function applyPendingChange(thread: ThreadContext, id: string): void {
  const { inbox, view } = thread;
  const message = inbox.get(id);
  if (!message) return;
  if (message.change?.kind === "delete") return settle(thread, message, { kind: "withdrawn", why: "deleted" });
  inbox.text.applyPending(message);
  // What was accepted as an answer was the old text.
  if (message.change) inbox.asAnswer.setAcceptedBy(id, undefined);
  const edited = withEditApplied(message);
  if (edited.job || edited.text !== "" || edited.attached || edited.quote) return;
  settle(thread, edited, { kind: "withdrawn", why: "discarded" });
  view.output.postNotice({ kind: "empty-message", messageId: id });
}

/** Gives a message its final state. Its row is deleted, unless its author can send it again. */
export function settle(thread: ThreadContext, unsettled: InboxMessage, outcome: FinalState): void {
  const { inbox, view } = thread;
  const { id, change, author } = unsettled;
  const wasRead = outcome.kind === "read" || outcome.kind === "handled";
  if (wasRead && isPlain(unsettled)) thread.plainMessages.amend(id, { wasRead });
  if (wasRead && change)
    view.output.postNotice({ kind: "changed-after-read", change: change.kind, messageId: id }, author.id);

  const state: FinalState = !wasRead && change?.kind === "delete" ? { kind: "withdrawn", why: "deleted" } : outcome;
  const message = withEditApplied(unsettled);
  const canResend =
    message.kind !== "system" && (state.kind === "returned" || (state.kind === "failed" && !state.isFinal));
  const isOneOfMany = inbox.unread().length > (state.kind === "returned" ? SEPARATE_RECEIPTS : UNREAD_LIMIT);
  view.receipts.showFinal(message, state, canResend, isOneOfMany);
  trackSettled(thread, message, state);
  thread.hooks.onSettled(unsettled, state);
  if (!canResend) return inbox.delete(id);
  inbox.keep(message, state);
  const resendable = inbox.all().filter((row) => !isUnread(row.state));
  for (const old of resendable.sort((a, b) => b.seq - a.seq).slice(RESENDABLE_KEPT)) {
    inbox.delete(old.id);
    view.receipts.close(old.id);
  }
}
