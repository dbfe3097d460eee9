/** The worker's questions. They are stored, so a button works after any restart of the edge. */
import { timeouts } from "../runtime/timeouts.ts";
import { type Question, type Decision, DIALOG_BUTTONS } from "../../protocol/dialogs.ts";
import { type Answer, message } from "../answer.ts";
import { NEVER } from "../engine.ts";
import { type Closing, dialogFile, dialogModal, lastPage, renderClosedDialog, renderDialog } from "../render/dialog.ts";
import { notices } from "../render/notices.ts";
import { type Caller, type Dialog, machineOf, type ThreadState } from "./state.ts";

export type DialogAct = { readonly dialog: string } & (
  | { readonly kind: "rule"; readonly decision: Decision }
  | { readonly kind: "open-form" }
  | { readonly kind: "turn-page"; readonly page: number }
);

function dialogKey({ id }: Dialog): string {
  return `dialog:${id}`;
}

export function onAsked(thread: ThreadState, number: number, question: Question): void {
  const { lastDialog, task, lastAuthorId, threadId } = thread.head.value;
  const id = Math.max(lastDialog + 1, thread.now);
  const dialog = {
    id: String(id),
    number,
    question,
    ping: task?.authorId ?? lastAuthorId,
    page: 0,
    away: null,
    answer: null,
  };
  const key = dialogKey(dialog);
  const file = dialogFile(dialog);
  thread.head.update({ lastDialog: id });
  thread.dialogs.put(dialog.id, dialog);
  if (file) thread.outbox.stash(key, 0, file.text);
  thread.outbox.add({
    key,
    to: { kind: "channel", id: threadId },
    body: renderDialog(dialog),
    life: "live",
    file: file && { key, pieces: 1, encoding: "utf8", name: file.name, instead: file.instead },
  });
}

export function actOnDialog(thread: ThreadState, { person, isOwner }: Caller, act: DialogAct): Answer {
  const dialog = thread.dialogs.get(act.dialog);
  const typed = act.kind === "rule" && act.decision.button !== "pick" ? act.decision.text : "";
  if (!dialog) return message(notices.questionIsOver(typed));
  if (dialog.answer) return message(notices.alreadyAnswered(dialog.answer.by, typed));
  const { question } = dialog;
  if (act.kind === "open-form") return { kind: "modal", modal: dialogModal(dialog) };
  if (act.kind === "turn-page") {
    show(thread, { ...dialog, page: Math.max(0, Math.min(act.page || 0, lastPage(question))) });
    return { kind: "nothing" };
  }
  if (!isAnswerTo(question, act.decision)) return message(notices.unknown);
  if (question.kind === "trust" && act.decision.button !== "later" && !isOwner) return message(notices.ownerOnly);
  show(thread, { ...dialog, answer: { decision: act.decision, by: person.name } });
  sendRulings(thread);
  return { kind: "nothing" };
}

function isAnswerTo(question: Question, { button, text }: Decision): boolean {
  if (!DIALOG_BUTTONS[question.kind].some((each) => each === button)) return false;
  return question.kind !== "select" || button !== "pick" || question.options[Number(text)] !== undefined;
}

/** They are sent again on each new socket, until the worker has closed their dialogs. */
export function sendRulings(thread: ThreadState): void {
  if (thread.head.value.link.phase !== "ready") return;
  for (const { number, answer } of thread.dialogs.all()) {
    if (answer) thread.send({ type: "decision", dialog: number, decision: answer.decision });
  }
}

export function closeDialogs(thread: ThreadState, how: Closing, which: (dialog: Dialog) => boolean): void {
  for (const dialog of thread.dialogs.all().filter(which)) {
    thread.dialogs.delete(dialog.id);
    thread.outbox.revise(dialogKey(dialog), renderClosedDialog(dialog, how), "closed");
  }
}

/** Gives the time at which the dialogs will change without any event. */
export function refreshDialogs(thread: ThreadState): number {
  const head = thread.head.value;
  const dialogs = thread.dialogs.all();
  const awayAt = head.link.phase === "away" && dialogs.length > 0 ? head.link.since + timeouts.unreachableMs : NEVER;
  const away = thread.now >= awayAt ? machineOf(head) : null;
  for (const dialog of dialogs) if (dialog.away !== away) show(thread, { ...dialog, away });
  return thread.now < awayAt ? awayAt : NEVER;
}

function show(thread: ThreadState, dialog: Dialog): void {
  thread.dialogs.put(dialog.id, dialog);
  thread.outbox.revise(dialogKey(dialog), renderDialog(dialog));
}
