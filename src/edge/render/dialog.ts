import { type Question, type Decision, DIALOG_BUTTONS } from "../../protocol/dialogs.ts";
import { head } from "../../protocol/text.ts";
import type { Dialog } from "../thread/state.ts";
import { type Body, type Button, labelOf, type Menu } from "./body.ts";
import { INPUT_LIMIT, type Modal, textModal } from "./modals.ts";
import { inlineCode, machineName, money, plain, plainLine, unfenced } from "./plain.ts";
import { CHOICES_LIMIT } from "../../protocol/choices.ts";

export type Closing = "answered" | "withdrawn" | "stopped" | "lost";

const SHOWN_LIMIT = 1_300;

export function renderDialog(dialog: Dialog): Body {
  const { id, question, ping, page, away, answer } = dialog;
  const wait =
    away === null
      ? ""
      : `\n-# ⏳ ${machineName(away)} is out of touch. An answer is kept, in case pi is still waiting for it.`;
  if (answer)
    return {
      ...renderClosedDialog(dialog, "answered"),
      content: renderClosedDialog(dialog, "answered").content + wait,
    };
  const buttons: Button[] = DIALOG_BUTTONS[question.kind].flatMap((action) =>
    action === "pick" ? [] : { action, target: id },
  );
  if (page < lastPage(question)) buttons.unshift({ action: "next", target: `${id}.${page + 1}` });
  if (page > 0) buttons.unshift({ action: "previous", target: `${id}.${page - 1}` });
  return {
    content: (ping === null ? "" : `<@${ping}> `) + wordsOf(question) + wait,
    buttons,
    menu: menuOf(dialog),
    tone: "normal",
    ping: ping ?? undefined,
  };
}

export function renderClosedDialog({ question, answer }: Dialog, how: Closing): Body {
  const ending = {
    answered: answer ? `✓ ${describe(question, answer.decision)} · ${plainLine(answer.by, 64)}` : "✓ Answered",
    withdrawn:
      question.kind === "approval" ? "✕ Denied: no answer came in time" : "✕ Closed before an answer reached pi",
    stopped: "✕ Closed by Stop",
    lost: "✕ Closed: the worker stopped",
  }[how];
  return { content: `${wordsOf(question)}\n-# ${ending}`, tone: "normal" };
}

export function lastPage(question: Question): number {
  return question.kind === "select" ? Math.ceil(question.options.length / CHOICES_LIMIT) - 1 : 0;
}

/** What the message or its form has no room for. */
export function dialogFile(dialog: Dialog): { name: string; text: string; instead: string } | undefined {
  const { question } = dialog;
  const instead = `${renderDialog(dialog).content}\n⚠ The file could not be attached: give the bot "Attach Files".`;
  if (question.kind === "approval" && isCut(question.detail))
    return { name: "request.txt", text: visible(question.detail), instead };
  if (question.kind === "input" && question.prefill.length > INPUT_LIMIT)
    return { name: "text.txt", text: question.prefill, instead };
  return undefined;
}

export function dialogModal({ id, question }: Dialog): Modal {
  if (question.kind !== "input") {
    return textModal({
      id: `deny:${id}`,
      title: "Deny",
      label: "Tell pi why, or what to do instead",
      isOptional: true,
    });
  }
  const { title: label, placeholder, prefill, isLong } = question;
  const value = prefill.length > INPUT_LIMIT ? "" : prefill;
  return textModal({
    id: `write:${id}`,
    title: "pi asks",
    label,
    placeholder,
    value,
    isShort: !isLong,
    isOptional: true,
  });
}

function wordsOf(question: Question): string {
  switch (question.kind) {
    case "confirm":
    case "select":
      return plain(question.title, 1_400) || "pi asks:";
    case "input": {
      const note = "\n-# The text to edit is too long for a form, and is in the file. An answer replaces all of it.";
      return (plain(question.title, 1_400) || "pi asks:") + (question.prefill.length > INPUT_LIMIT ? note : "");
    }
    case "approval": {
      const { tool, detail } = question;
      const note = isCut(detail) ? "\n**This is only the start. All of it is in the file.**" : "";
      const shown = head(unfenced(visible(head(detail, SHOWN_LIMIT))), SHOWN_LIMIT);
      return `**May pi use** ${inlineCode(tool, 80)}**?**\n\`\`\`\n${shown}\n\`\`\`${note}`;
    }
    case "cap":
      return `**The run is paused at its spend cap.** This thread has spent ${money(question.spent)}. Allow ${money(question.more)} more?`;
    case "trust":
      return `**Trust ${plainLine(question.project, 64)}?** It has pi extensions or settings of its own, which can run any code on the machine. Only the bot's owner can decide, and pi remembers it.`;
  }
}

function isCut(detail: string): boolean {
  return detail.length > SHOWN_LIMIT || unfenced(visible(detail)).length > SHOWN_LIMIT;
}

/** Control and format characters could make a command read as another. */
function visible(text: string): string {
  return text.replace(/[^\n\t\P{C}]|[\u2028\u2029]/gu, (mark) => `\\u{${mark.codePointAt(0)?.toString(16)}}`);
}

function menuOf({ id, question, page }: Dialog): Menu | undefined {
  if (question.kind !== "select") return undefined;
  const from = page * CHOICES_LIMIT;
  const options = question.options
    .slice(from, from + CHOICES_LIMIT)
    .map((label, index) => ({ label: label.trim() || "(empty)", value: String(from + index) }));
  const range =
    lastPage(question) > 0 ? ` (${from + 1} to ${from + options.length} of ${question.options.length})` : "";
  return { target: id, placeholder: `Choose${range}`, options };
}

/** What was written is not shown: an extension may have asked for a key. */
function describe(question: Question, { button, text }: Decision): string {
  if (button === "pick") return plainLine((question.kind === "select" && question.options[Number(text)]) || "", 100);
  if (button === "write") return "Answered";
  return labelOf(button) + (button === "deny" && text ? `: ${plainLine(text, 150)}` : "");
}
