/**
 * A message that arrives while a question is open waits behind that question, so it is suggested as the answer.
 *
 * pi may already have the message in its steering queue, where an answer would let pi go on and read it. So an accepted
 * message is recalled first. Once it is waiting in the inbox, it moves into the dialog's answer, and `closeDialogs`
 * settles it when the worker says whether that answer reached pi.
 */
import { CHOICE_LIMIT } from "../../protocol/choices.ts";
import type { Decision, DialogButton, Question, SelectQuestion } from "../../protocol/dialogs.ts";
import { isUnread } from "../../protocol/message-state.ts";
import { answerDialog, mayDecide } from "./dialogs.ts";
import type { ThreadHooks } from "./hooks.ts";
import { settle } from "./inbox.ts";
import { causes, type InboxMessage, type Person } from "./message.ts";
import type { Dialog } from "./state/dialogs.ts";
import { requestStop } from "./stop.ts";
import type { ThreadContext, ThreadRecord } from "./thread.ts";
import { type ActionResult, type SuggestedAnswer, type AnswerTarget, NO_RESULT } from "./view.ts";

/** The answer that the receipt of this unread message suggests, if any. */
export function suggestedAnswerOf(thread: ThreadRecord, message: InboxMessage): SuggestedAnswer | null {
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
  { dialogs, hooks }: ThreadRecord,
  { dialogId, text, attached }: InboxMessage,
): { readonly dialog: Dialog; readonly decision: Decision } | null {
  // An answer cannot carry files.
  const dialog = dialogId === undefined || attached || text === "" ? undefined : dialogs.get(dialogId);
  const decision = dialog && !dialog.answer ? decisionFor(dialog.question, text, hooks) : null;
  return dialog && decision ? { dialog, decision } : null;
}

export function acceptSuggestedAnswer(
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
  const suggestion = suggestedAnswerOf(thread, message);
  if (suggestion?.dialogId !== dialogId || suggestion.editedAt !== editedAt) return { kind: "answer-changed" };
  if (!mayDecide(thread, dialog.question, suggestion.decision, isOwner)) return { kind: "owner-only" };
  thread.inbox.asAnswer.setAcceptedBy(messageId, person.name);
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

export const YES =
  /^(y|yes|yeah|yep|yup|ok|okay|sure|confirm|allow|approve|go|go ahead|go on|continue|do it|👍)( please)?$/u;
export const NO = /^(n|no|nope|nah|don['’]?t|do not|deny|cancel|stop|👎)( thanks| thank you)?$/u;
export const RETRY = /^(retry|try again|again)$/;

/** Reads a person's typed reply as the answer to a question. Returns null if it is no answer to that question. */
export function decisionFor(question: Question, reply: string, hooks: ThreadHooks): Decision | null {
  const words = normalized(reply).replaceAll(",", "");
  const yesOrNo = (yes: DialogButton, no: DialogButton): Decision | null => {
    if (YES.test(words)) return { button: yes, text: "" };
    return NO.test(words) ? { button: no, text: "" } : null;
  };
  switch (question.kind) {
    case "input":
      return { button: "write", text: reply };
    case "select": {
      const index = matchOption(question, normalized(reply));
      return index === null ? null : { button: "pick", text: String(index) };
    }
    case "confirm":
      return yesOrNo("yes", "no");
    case "cap":
      return yesOrNo("more", "halt");
    case "sandbox-failed":
    case "sandbox-required":
      // "Yes" or "go on" is too vague to turn the sandbox off, so only the button does that.
      return RETRY.test(words) ? { button: "retry", text: "" } : null;
    case "push":
      return /^push( it)?$/.test(words) ? { button: "yes", text: "" } : yesOrNo("yes", "no");
    case "feature": {
      const { buttons, replies } = hooks.findQuestion(question);
      const button = buttons.find((each) => replies[each]?.some((pattern) => pattern.test(words)));
      return button ? { button, text: "" } : null;
    }
    case "secret":
      // "OK" or "go on" is too vague to publish a secret.
      if (words === `${question.action} anyway`) return { button: "yes", text: "" };
      return NO.test(words) ? { button: "no", text: "" } : null;
    case "access":
    case "outside-command":
    case "approval":
    case "host":
    case "extension-tool":
      return yesOrNo("once", "deny") ?? { button: "deny", text: reply };
    case "trust":
      // "No" could mean either "Never" or "Not now", and pi remembers the answer.
      return null;
  }
}

function normalized(text: string): string {
  return text
    .toLowerCase()
    .replace(/\s+/g, " ")
    .trim()
    .replace(/(?<=.)[.!]{1,3}$/, "");
}

/** By its whole text, else by its number, else by words that only one option has. */
function matchOption({ options, details }: SelectQuestion, sought: string): number | null {
  const texts = options.map((label, index) => normalized(details?.[index] ?? label));
  if (texts.includes(sought)) return texts.indexOf(sought);
  const [, digits] = /^(?:option |number |#|\()?(\d+)\)?$/.exec(sought) ?? [];
  if (digits !== undefined) return options[Number(digits) - 1] === undefined ? null : Number(digits) - 1;
  const wordsOf = (text: string): string => ` ${text.replace(/[^\p{L}\p{N}]+/gu, " ").trim()} `;
  const words = wordsOf(sought);
  const [match, ...others] = texts.filter((text) => words.trim() !== "" && wordsOf(text).includes(words));
  // A long option may end in a warning on a page that the person has not opened.
  return match === undefined || others.length > 0 || match.length >= CHOICE_LIMIT ? null : texts.indexOf(match);
}
