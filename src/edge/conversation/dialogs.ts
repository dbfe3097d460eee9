/** The life of a dialog: the worker asks, a person decides, and the worker closes it. */
import {
  type CoreQuestion,
  type Decision,
  DIALOG_BUTTONS,
  type DialogButton,
  type Question,
} from "../../protocol/dialogs.ts";
import { NEVER } from "../runtime/engine.ts";
import type { QuestionRules } from "./hooks.ts";
import { settle } from "./inbox.ts";
import { causes, type InboxMessage, type Person } from "./message.ts";
import type { Dialog, DialogEnding } from "./state/dialogs.ts";
import { DELETED_AT } from "./state/plain-messages.ts";
import { admittedOwnerId, type ThreadContext, type ThreadRecord } from "./thread.ts";
import { type ActionResult, NO_RESULT } from "./view.ts";

export type DialogAction = { readonly dialogId: string } & (
  | { readonly kind: "decide"; readonly decision: Decision }
  | { readonly kind: "open-dialog-form" }
  | { readonly kind: "turn-page"; readonly page: number }
);

/** The core's questions that only the bot's owner may decide, each with the one button that everyone else may press. */
const OWNER_ONLY: Partial<Record<CoreQuestion["kind"], DialogButton>> = {
  trust: "later",
  host: "deny",
  "extension-tool": "deny",
  "sandbox-failed": "retry",
  // Anyone may try again, and no other button is offered. It is listed because the fix is the owner's to make.
  "sandbox-required": "retry",
  access: "deny",
  "outside-command": "deny",
  secret: "no",
};

function rulesOf({ hooks }: ThreadRecord, question: Question): Omit<QuestionRules, "replies"> {
  if (question.kind === "feature") return hooks.findQuestion(question);
  const buttonForNonOwners = OWNER_ONLY[question.kind];
  return { buttons: DIALOG_BUTTONS[question.kind], ...(buttonForNonOwners && { buttonForNonOwners }) };
}

export function openDialog(thread: ThreadContext, number: number, question: Question): void {
  const isOwnerOnly = rulesOf(thread, question).buttonForNonOwners !== undefined;
  const ping = (isOwnerOnly ? admittedOwnerId(thread) : null) ?? thread.participants.waitingUserId;
  thread.view.dialogs.open(thread.dialogs.open({ number, question, ping }, thread.now));
}

export function performDialogAction(
  thread: ThreadContext,
  { person, isOwner }: { readonly person: Person; readonly isOwner: boolean },
  action: DialogAction,
): ActionResult {
  const dialog = thread.dialogs.get(action.dialogId);
  const text = action.kind === "decide" && action.decision.button !== "pick" ? action.decision.text : "";
  if (!dialog) return { kind: "dialog-closed", text };
  if (dialog.answer) return { kind: "dialog-answered", by: dialog.answer.by, text };
  const { question } = dialog;
  switch (action.kind) {
    case "open-dialog-form":
      return { kind: "dialog-form", dialog };
    case "turn-page":
      update(thread, { ...dialog, page: Math.max(0, Math.min(action.page || 0, Number.MAX_SAFE_INTEGER)) });
      return NO_RESULT;
    case "decide": {
      const { decision } = action;
      if (!isValidFor(thread, question, decision)) return { kind: "invalid-decision" };
      if (!mayDecide(thread, question, decision, isOwner)) return { kind: "owner-only" };
      answerDialog(thread, dialog, { decision, by: person.name });
      return NO_RESULT;
    }
  }
}

export function mayDecide(thread: ThreadRecord, question: Question, { button }: Decision, isOwner: boolean): boolean {
  return isOwner || button === (rulesOf(thread, question).buttonForNonOwners ?? button);
}

export function answerDialog(thread: ThreadContext, dialog: Dialog, answer: NonNullable<Dialog["answer"]>): void {
  update(thread, { ...dialog, answer });
  sendDecisions(thread);
}

function isValidFor(thread: ThreadRecord, question: Question, { button, text }: Decision): boolean {
  if (!rulesOf(thread, question).buttons.includes(button)) return false;
  return question.kind !== "select" || button !== "pick" || question.options[Number(text)] !== undefined;
}

/** A decision is sent again on every new socket, until the worker has closed its dialog. */
export function sendDecisions(thread: ThreadContext): void {
  if (!thread.connection.isReady) return;
  for (const { number, answer } of thread.dialogs.all()) {
    if (answer) thread.sendFrame({ type: "decision", dialog: number, decision: answer.decision });
  }
}

export function closeDialogs(thread: ThreadContext, ending: DialogEnding, which: (dialog: Dialog) => boolean): void {
  for (const dialog of thread.dialogs.all().filter(which)) {
    thread.dialogs.delete(dialog.id);
    thread.view.dialogs.close(dialog, ending);
    if (dialog.answer?.message) settleAnswer(thread, dialog.answer.message, ending);
  }
}

function settleAnswer(thread: ThreadContext, message: InboxMessage, ending: DialogEnding): void {
  if (ending === "answered") return settle(thread, message, { kind: "answered" });
  const isDeleted = thread.plainMessages.get(message.id)?.editedAt === DELETED_AT;
  settle(
    thread,
    message,
    isDeleted ? { kind: "withdrawn", why: "deleted" } : { kind: "failed", cause: causes.questionOver },
  );
}

/** Makes each dialog say whether its machine is unreachable. Returns the next wake-up time. */
export function refreshDialogs(thread: ThreadContext): number {
  const dialogs = thread.dialogs.all();
  if (dialogs.length === 0) return NEVER;
  const { unreachableAt } = thread.connection;
  const offlineMachine = thread.now >= unreachableAt ? thread.assignment.machineName : null;
  for (const dialog of dialogs)
    if (dialog.offlineMachine !== offlineMachine) update(thread, { ...dialog, offlineMachine });
  return thread.now < unreachableAt ? unreachableAt : NEVER;
}

function update(thread: ThreadContext, dialog: Dialog): void {
  thread.dialogs.replace(dialog);
  thread.view.dialogs.update(dialog);
}
