/** The private reply that shows an operation, and the form for an answer. */
import { ButtonStyle } from "discord-api-types/v10";
import { CONTENT_LIMIT, defineButtons, type MessageBody, privateMessage } from "../../../edge/discord/render/body.ts";
import { type Modal, textModal } from "../../../edge/discord/render/controls.ts";
import { codeBlock, escapeLine, escapeText, formatMachine, inlineCode } from "../../../edge/discord/render/format.ts";
import { clipLine } from "../../../protocol/text.ts";
import { DETAILS_LIMIT, type OperationView } from "../contract.ts";

export const buttons = defineButtons({
  "operation-write": ["Answer", ButtonStyle.Primary],
  "operation-cancel": ["Cancel", ButtonStyle.Secondary],
});

const MARKS = { running: "⏳", done: "✓", failed: "⚠", cancelled: "✕" } as const;
const LINK_ROOM = 1_500;

/** An edit cannot change who sees a reply, and a DM cannot be private, so the tone is the normal one. */
export function renderOperation(id: string, machine: string | null, view: OperationView): MessageBody {
  const { state, title, text, link, code, question, endLabel } = view;
  const heading = `${MARKS[state]} **${escapeLine(title, 100)}** on ${formatMachine(machine)}`;
  const block = view.details && codeBlock(view.details, "", DETAILS_LIMIT);
  const details = [link && renderLink(link), code && `Code: ${inlineCode(code, 100)}`, block]
    .filter(Boolean)
    .join("\n");
  const room = CONTENT_LIMIT - heading.length - details.length - 2;
  const target = `${id}:${question?.number}${question?.form ? `:${question.form}` : ""}`;
  const controls = question && !question.options ? [buttons["operation-write"](target)] : [];
  if (state === "running") controls.push(buttons["operation-cancel"](id, { label: endLabel }));
  const options = question?.options?.map((label, index) => ({
    label: clipLine(label, 100) || "(blank)",
    value: `${index}`,
  }));
  return {
    content: [heading, escapeText(text, room), details].filter(Boolean).join("\n"),
    buttons: controls,
    ...(options?.length && { menu: { action: "operation-pick", target, placeholder: "Choose one", options } }),
    tone: "normal",
  };
}

/** The link's text is its host, so that the owner sees where it leads, and a long address does not fill a phone's screen. */
function renderLink(link: string): string {
  const url = URL.parse(link);
  const href = url?.href.replaceAll("(", "%28").replaceAll(")", "%29") ?? "";
  if (!url || !/^https?:$/.test(url.protocol) || href.length > LINK_ROOM) return inlineCode(link, LINK_ROOM);
  return `[Open ${escapeLine(url.host, 100)}](${href})`;
}

export function renderOperationStart(machine: string): MessageBody {
  return privateMessage(`⏳ Asking ${formatMachine(machine)}…`);
}

export function renderOperationFailure(cause: string): MessageBody {
  return privateMessage(`⚠ Not done: ${escapeLine(cause, 400)}`);
}

export function renderOperationUnconfirmed(machine: string | null): MessageBody {
  return privateMessage(
    `⚠ ${machine === null ? "The machine" : formatMachine(machine)} has not answered yet. If it goes ahead, the reply to your command will show it.`,
  );
}

/** `shown` is the content of the operation's message, which is the only place on this side that has its details. */
export function answerModal(target: string, shown: string): Modal {
  const [id, form] = [`operation-answer:${target}`, target.split(":")[2]];
  if (form !== undefined) {
    const [, value = ""] = (form === "details" && /\n```\n([^]*)\n```$/.exec(shown)) || [];
    const placeholder = "It goes to the machine, and the bot does not store it";
    return textModal({ id, title: "Answer", label: "The new value", value, placeholder, isOptional: true });
  }
  return textModal({
    id,
    title: "Answer",
    label: "The key, code or address",
    placeholder: "It goes to the machine, and the bot neither stores nor shows it",
    isShort: true,
    isOptional: true,
  });
}
