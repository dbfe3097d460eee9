/** Renders a dialog as a message with buttons or a menu. */
import { type CoreQuestion, type Decision, DIALOG_BUTTONS, type DialogButton } from "../../../protocol/dialogs.ts";
import { clipLine, head } from "../../../protocol/text.ts";
import type { QuestionRules } from "../../conversation/hooks.ts";
import type { Dialog, DialogEnding } from "../../conversation/state/dialogs.ts";
import type { SuggestedAnswer } from "../../conversation/view.ts";
import type { Button, Menu, MessageBody } from "./body.ts";
import { dialogButtons, INPUT_LIMIT, messageButtons, type Modal, textModal } from "./controls.ts";
import {
  escapeFences,
  escapeInvisible,
  escapeLine,
  escapeText,
  formatDollars,
  formatFiles,
  formatList,
  formatMachine,
  inlineCode,
  pluralize,
} from "./format.ts";
import { optionPages } from "./option-pages.ts";

const SHOWN_LIMIT = 1_300;
/** A request that comes with the model's reason has less room. */
const SHOWN_BESIDE_REASON = 900;
/** What a message has room for, besides a mention and the note that the machine is unreachable. */
const PAGE_LIMIT = 1_800;
/** After the first page, the title gives way to the options' full texts. */
const LATER_TITLE_LIMIT = 200;

export type ButtonLabels = { readonly [Name in DialogButton]?: string };

/** A feature's question, as its feature presents it. */
export interface FeatureQuestion extends QuestionRules {
  readonly kind: "feature";
  /** In Markdown. */
  readonly text: string;
  readonly labels?: ButtonLabels;
}

export type ShownQuestion = CoreQuestion | FeatureQuestion;
export type ShownDialog = Omit<Dialog, "question"> & { readonly question: ShownQuestion };
export type ShownAnswer = Omit<SuggestedAnswer, "question"> & { readonly question: ShownQuestion };

function buttonsOf(question: ShownQuestion): readonly DialogButton[] {
  return question.kind === "feature" ? question.buttons : DIALOG_BUTTONS[question.kind];
}

export function renderDialog(dialog: ShownDialog): MessageBody {
  const { id, question, ping, offlineMachine, answer } = dialog;
  const offlineNote =
    offlineMachine === null
      ? ""
      : `\n-# ⏳ ${formatMachine(offlineMachine)} is out of touch. An answer is kept, in case pi is still waiting for it.`;
  if (answer) return { content: renderClosedDialog(dialog, "answered").content + offlineNote, tone: "normal" };
  const buttons: Button[] = buttonsOf(question).flatMap((action) =>
    action === "pick" ? [] : dialogButtons[action](id, { label: labelOf(question, action) }),
  );
  const { content, menu, turns } = currentPage(dialog);
  return {
    content: (ping === null ? "" : `<@${ping}> `) + content + offlineNote,
    buttons,
    ...(turns.length > 0 && { pageButtons: turns }),
    menu,
    tone: "normal",
    ping: ping ?? undefined,
  };
}

export function renderClosedDialog({ question, answer }: ShownDialog, ending: DialogEnding): MessageBody {
  const status = {
    answered: answer ? `✓ ${describeDecision(question, answer.decision)} · ${escapeLine(answer.by, 64)}` : "✓ Answered",
    withdrawn: buttonsOf(question).includes("deny")
      ? "✕ Denied: no answer came in time"
      : "✕ Closed before an answer reached pi",
    stopped: "✕ Closed by Stop",
    lost: "✕ Closed: pi's process stopped",
  }[ending];
  return { content: `${questionText(question)}\n-# ${status}`, tone: "normal" };
}

/** The button that uses a person's message as the answer. Its label says which answer that would be. */
export function answerButton(suggestion: ShownAnswer): Button {
  const target = `${suggestion.dialogId}.${suggestion.editedAt}.${suggestion.messageId}`;
  return messageButtons.answer(target, { label: answerLabel(suggestion) });
}

function answerLabel({ question, decision: { button, text } }: ShownAnswer): string | undefined {
  if (button === "write") return undefined;
  if (button === "deny" && text !== "") return "Deny with this reason";
  return `Answer “${button === "pick" ? clipLine(optionAt(question, text), 60) : labelOf(question, button)}”`;
}

function optionAt(question: ShownQuestion, index: string): string {
  return (question.kind === "select" && question.options[Number(index)]) || "";
}

/** The file that holds the text for which the message or its form has no room. */
export function dialogFile(dialog: ShownDialog): { name: string; text: string; fallback: string } | undefined {
  const { question } = dialog;
  const fallback = `${renderDialog(dialog).content}\n⚠ The file could not be attached: give the bot "Attach Files".`;
  if (("detail" in question || "target" in question) && isTruncated(question))
    return { name: "request.txt", text: escapeInvisible(requestOf(question).text), fallback };
  if (question.kind === "input" && question.prefill.length > INPUT_LIMIT)
    return { name: "text.txt", text: question.prefill, fallback };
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

function questionText(question: ShownQuestion): string {
  switch (question.kind) {
    case "confirm":
    case "select":
      return escapeText(question.title, 1_400) || "pi asks:";
    case "input": {
      const kept = question.prefill.includes("[hidden")
        ? "\n-# Each [hidden] that you keep is replaced by its secret."
        : "";
      const note = "\n-# The text to edit is too long for a form, and is in the file. An answer replaces all of it.";
      return (
        (escapeText(question.title, 1_400) || "pi asks:") + (question.prefill.length > INPUT_LIMIT ? note : "") + kept
      );
    }
    case "approval":
      return `**May pi use** ${inlineCode(question.tool, 80)}**?**${requestBlock(question)}`;
    case "extension-tool":
      return `**May pi use** ${inlineCode(question.tool, 80)}**?** It runs outside the sandbox. Only the bot's owner can allow it.${requestBlock(question)}`;
    case "host":
      return `**May a command connect to** ${inlineCode(escapeInvisible(question.host), 1_400)}**?** The sandbox blocks this host. Only the bot's owner can allow it.`;
    case "cap":
      return `**The run is paused at its spend cap.** ${question.isShared ? "The threads that share it have" : "This thread has"} spent ${formatDollars(question.spent)}. Allow ${formatDollars(question.more)} more?`;
    case "trust":
      return `**Trust ${escapeLine(question.project, 64)}?** It has pi extensions or settings of its own, which can run any code on the machine. Only the bot's owner can decide, and pi remembers it.`;
    case "sandbox-failed":
      return `${sandboxFailure(question)}\nOnly the bot's owner can run without it. Commands then have the owner's full rights, and that answer holds for this project while the cause lasts.`;
    case "sandbox-required":
      return `${sandboxFailure(question)}\nA setting asks for the sandbox, so nothing runs without it.`;
    case "access":
      return `**May commands ${ACCESS[question.resource]}?** The sandbox blocks it. Only the bot's owner can allow it.${requestBlock(question)}${reasonLine(question.reason)}`;
    case "outside-command":
      return `**May pi run this command outside the sandbox?** It runs with the owner's full rights, and can run files that pi wrote. Only the bot's owner can allow it.${requestBlock(question)}${reasonLine(question.reason)}`;
    case "push":
      return pushText(question);
    case "secret":
      return `**This ${question.action} adds what looks like a secret.** Whoever can read the repository could use it, even after a later commit removes it. Only the bot's owner can go on.\n${formatFiles(question.files, question.fileCount)}`;
    case "feature":
      return question.text;
  }
}

const ACCESS = {
  folder: "read this folder",
  "writable-folder": "read and change this folder",
  port: "connect to this port of the machine",
  variable: "read this environment variable",
} as const;

function sandboxFailure({ project, cause }: { readonly project: string; readonly cause: string }): string {
  const name = escapeLine(escapeInvisible(project), 64);
  return `**The sandbox cannot start for ${name}**, so messages wait.\n${escapeText(escapeInvisible(cause), 1_300)}`;
}

function reasonLine(reason: string): string {
  return reason.trim() && `\npi's reason: ${escapeLine(escapeInvisible(reason), 300)}`;
}

function pushText(question: Extract<ShownQuestion, { kind: "push" }>): string {
  const { commitCount, subjects, isForced, isDefaultBranch } = question;
  const [branch, remote] = [question.branch, question.remote].map((name) => inlineCode(escapeInvisible(name), 200));
  const lines = [
    `**Push ${pluralize(commitCount, "commit")} to** ${branch} **on** ${remote}**?**`,
    isForced && "⚠ This is a forced push: it replaces commits that the remote has.",
    isDefaultBranch && "⚠ This is the remote's default branch.",
    formatList(
      subjects.map((subject) => escapeLine(escapeInvisible(subject), 150)),
      commitCount,
    ),
  ];
  return lines.filter(Boolean).join("\n");
}

/** A question about a command, a tool call or a resource, all of which a person must be able to read before allowing it. */
type Request = Extract<ShownQuestion, { detail: string } | { target: string }>;

function requestOf(question: Request): { text: string; limit: number } {
  return {
    text: question.kind === "access" ? question.target : question.detail,
    limit: "reason" in question ? SHOWN_BESIDE_REASON : SHOWN_LIMIT,
  };
}

function requestBlock(question: Request): string {
  const { text, limit } = requestOf(question);
  const note = isTruncated(question) ? "\n**This is only the start. All of it is in the file.**" : "";
  const shown = head(escapeFences(escapeInvisible(head(text, limit))), limit);
  return `\n\`\`\`\n${shown}\n\`\`\`${note}`;
}

function isTruncated(question: Request): boolean {
  const { text, limit } = requestOf(question);
  return text.length > limit || escapeFences(escapeInvisible(text)).length > limit;
}

interface Page {
  readonly content: string;
  readonly menu?: Menu | undefined;
  /** The buttons that lead to the pages before and after it. */
  readonly turns: Button[];
}

function currentPage({ id, question, page }: ShownDialog): Page {
  const title = questionText(question);
  if (question.kind !== "select") return { content: title, turns: [] };
  const laterTitle = (question.details && escapeText(question.title, LATER_TITLE_LIMIT)) || title;
  const pages = optionPages(question, PAGE_LIMIT - title.length, PAGE_LIMIT - laterTitle.length);
  const at = Math.min(page, pages.length - 1);
  const { text = "", options = [] } = pages[at] ?? {};
  const turns: Button[] = [
    dialogButtons.previous(`${id}.${Math.max(0, at - 1)}`, { isDisabled: at === 0 }),
    dialogButtons.next(`${id}.${at + 1}`, { isDisabled: at === pages.length - 1 }),
  ];
  const from = Number(options[0]?.value);
  const range = pages.length > 1 ? ` (${from + 1} to ${from + options.length} of ${question.options.length})` : "";
  return {
    content: (at === 0 ? title : laterTitle) + text,
    menu: options.length > 0 ? { target: id, placeholder: `Choose${range}`, options } : undefined,
    turns: pages.length > 1 ? turns : [],
  };
}

const FOR_PROJECT = { always: "Allow for this project", never: "Never for this project" };

/** The labels that differ from a button's usual one. */
const LABELS: Partial<Record<CoreQuestion["kind"], ButtonLabels>> = {
  host: FOR_PROJECT,
  "extension-tool": FOR_PROJECT,
  access: FOR_PROJECT,
  "outside-command": FOR_PROJECT,
  "sandbox-failed": { retry: "Try again" },
  "sandbox-required": { retry: "Try again" },
  push: { yes: "Push", no: "Cancel" },
  secret: { no: "Cancel" },
};

function labelOf(question: ShownQuestion, button: Exclude<DialogButton, "pick">): string {
  if (question.kind === "secret" && button === "yes")
    return question.action === "push" ? "Push anyway" : "Commit anyway";
  const labels = question.kind === "feature" ? question.labels : LABELS[question.kind];
  return labels?.[button] ?? dialogButtons[button]("").label;
}

/** A written answer is not shown, because an extension may have asked for an API key. */
function describeDecision(question: ShownQuestion, { button, text }: Decision): string {
  if (button === "pick") return escapeLine(optionAt(question, text), 100);
  if (button === "write") return "Answered";
  return labelOf(question, button) + (button === "deny" && text ? `: ${escapeLine(text, 150)}` : "");
}
