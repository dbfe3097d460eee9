/**
 * A message that arrives while a question is open waits behind that question, so it is offered as the answer.
 *
 * pi may already have the message in its steering queue, where an answer would let pi go on and read it. So an accepted
 * message is recalled first. Once it is waiting in the inbox, it moves into the dialog's answer, and `closeDialogs`
 * settles it when the worker says whether that answer reached pi.
 */
import type { Decision } from "../../protocol/dialogs.ts";
import { isUnread } from "../../protocol/message-state.ts";
import { type ActionResult, NO_RESULT } from "./action-result.ts";
import { causes } from "./causes.ts";
import { answerDialog, mayDecide } from "./dialogs.ts";
import { settle } from "./inbox.ts";
import type { InboxMessage, Person } from "./message.ts";
import { decisionFor } from "./reply-decision.ts";
import type { Dialog } from "./state/dialogs.ts";
import { requestStop } from "./stop.ts";
import type { ThreadContext, ThreadRecord } from "./thread.ts";
import type { AnswerOffer, AnswerTarget } from "./view.ts";

/** What the receipt of this unread message offers, if anything. */
export function answerOfferOf(thread: ThreadRecord, message: InboxMessage): AnswerOffer | null {
  const { id: messageId, state, change, acceptedBy } = message;
  // A message that starts a run is about to be read, because the question does not hold pi up.
  if (change || acceptedBy !== undefined || (state.kind === "submitted" && state.branch === "start")) return null;
  const answer = answerOf(thread, message);
  if (!answer) return null;
  const { dialog, decision } = answer;
  const editedAt = thread.plainMessages.get(messageId)?.editedAt ?? 0;
  return { messageId, dialogId: dialog.id, editedAt, question: dialog.question, decision };
}

function answerOf(
  { dialogs }: ThreadRecord,
  { dialogId, text, attached }: InboxMessage,
): { readonly dialog: Dialog; readonly decision: Decision } | null {
  // An answer cannot carry files.
  const dialog = dialogId === undefined || attached || text === "" ? undefined : dialogs.get(dialogId);
  const decision = dialog && !dialog.answer ? decisionFor(dialog.question, text) : null;
  return dialog && decision ? { dialog, decision } : null;
}

export function acceptAnswerOffer(
  thread: ThreadContext,
  { person, isOwner }: { readonly person: Person; readonly isOwner: boolean },
  { messageId, dialogId, editedAt }: AnswerTarget,
): ActionResult {
  const dialog = thread.dialogs.get(dialogId);
  if (!dialog) return { kind: "dialog-closed", text: "" };
  if (dialog.answer) return { kind: "dialog-answered", by: dialog.answer.by, text: "" };
  const message = thread.inbox.get(messageId);
  if (!message || !isUnread(message.state)) return { kind: "not-waiting" };
  if (message.acceptedBy !== undefined) return NO_RESULT;
  const offer = answerOfferOf(thread, message);
  if (offer?.dialogId !== dialogId || offer.editedAt !== editedAt) return { kind: "answer-changed" };
  if (!mayDecide(dialog.question, offer.decision, isOwner)) return { kind: "owner-only" };
  thread.inbox.replace({ ...message, acceptedBy: person.name });
  if (message.state.kind === "submitted") requestStop(thread, "recall");
  return NO_RESULT;
}

/** Must run before anything is submitted. A message whose question is over fails, so that pi does not read it unasked. */
export function sendAcceptedAnswers(thread: ThreadContext): void {
  for (const message of thread.inbox.inState("waiting")) {
    if (message.acceptedBy === undefined) continue;
    const answer = answerOf(thread, message);
    if (!answer) {
      settle(thread, message, { kind: "failed", cause: causes.questionOver });
      continue;
    }
    thread.inbox.delete(message.id);
    thread.view.receipts.showWaiting(message, "answer", thread.assignment.machineName, null);
    answerDialog(thread, answer.dialog, { decision: answer.decision, by: message.acceptedBy, message });
  }
}
