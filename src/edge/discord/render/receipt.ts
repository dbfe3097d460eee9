/**
 * A receipt: who sent a message, its text, and one small line that says what has become of it. Plain messages that wait
 * share a notice instead.
 */
import { type FinalState, isUnread } from "../../../protocol/message-state.ts";
import { clip } from "../../../protocol/text.ts";
import { describeMismatch } from "../../../protocol/version.ts";
import { type InboxMessage, isPlain } from "../../conversation/message.ts";
import type { WaitReason } from "../../conversation/view.ts";
import { type Button, type MessageBody, quietMessage } from "./body.ts";
import { INPUT_LIMIT, messageButtons } from "./controls.ts";
import { answerButton, type ShownAnswer } from "./dialog.ts";
import { blockQuote, codeBlock, escapeLine, formatMachine } from "./format.ts";

/** The receipts of a plain message. */
export const REACTION = {
  waiting: "⏳",
  read: "✅",
  handled: "✅",
  answered: "✅",
  returned: "↩️",
  failed: "⚠️",
} as const;

const WITHDRAWN = { resent: "↩ Sent again below", discarded: "✕ Discarded", deleted: "✕ Withdrawn" } as const;

const READ_TOO_SOON = "✓ Read by pi as a message, before it could be used as the answer";

const RETURNED = {
  stop: "Returned unread by Stop",
  clear: "Returned unread by /clear",
  revoked: "Returned unread: this thread's machine was revoked",
  restored: "Returned unread: it is from before the edge was restored. Run it now?",
  stale: "Returned unread: it waited over a day. Run it now?",
} as const;

/** What the features add to the receipt of a message. */
export interface ReceiptDetails {
  /** Who sent it, and what it is about, in Markdown. */
  readonly sender: string;
  readonly subject: string;
  /** It follows the status, on the receipt's last line. */
  readonly note: string | undefined;
  /** They are shown while the message waits. */
  readonly buttons: readonly Button[];
  readonly isSideTask: boolean;
}

export type ShownMessage = InboxMessage & { readonly details: ReceiptDetails };

export function renderWaitingReceipt(
  message: ShownMessage,
  reason: WaitReason,
  machine: string | null,
  suggestion: ShownAnswer | null = null,
): MessageBody {
  const status = `⏳ ${describeWaitReason(reason, machine)}`;
  const { id, details, isStopping } = message;
  if (details.isSideTask)
    return receipt(message, isStopping ? "⏳ Stopping" : status, [messageButtons["stop-task"](id)]);
  // The progress message has the "Interrupt and send" button for a plain message.
  const interrupt = reason === "end-of-step" && !isPlain(message) && !suggestion ? [messageButtons.interrupt(id)] : [];
  const body = receipt(message, status, [...interrupt, ...details.buttons]);
  return suggestion ? { ...body, buttons: [answerButton(suggestion), ...(body.buttons ?? [])] } : body;
}

/** The receipt of a side task, with what the task has printed so far. */
export function renderSideTaskPreview(message: ShownMessage, output: string): MessageBody {
  const body = renderWaitingReceipt({ ...message, text: clip(message.text, 300) }, "side-task", null);
  const block = `\n${codeBlock(output, "", 1_100)}\n-# `;
  return { ...body, content: body.content.replace(/\n-# (?=.*$)/, () => block) };
}

export function renderFinalReceipt(message: ShownMessage, state: FinalState): MessageBody {
  const isEditable = !message.job && message.text.length <= INPUT_LIMIT;
  const { run, edit, discard } = messageButtons;
  const resendButtons = (isEditable ? [run, edit, discard] : [run, discard]).map((button) => button(message.id));
  switch (state.kind) {
    case "read":
      return receipt(message, message.acceptedBy === undefined ? "✓ Read by pi" : READ_TOO_SOON, []);
    case "answered":
      return receipt(message, "✓ Used as the answer", []);
    case "handled":
      if (state.isStopped) return receipt(message, "⚠ Stopped before it had ended", []);
      return receipt(message, markStatus(state.status ?? (message.job ? "Done" : "Handled by an extension")), []);
    case "withdrawn":
      return receipt(message, WITHDRAWN[state.why], []);
    case "returned":
      return receipt(message, describeUnread(state), resendButtons);
    case "failed":
      return receipt(message, describeUnread(state), state.isFinal ? [] : resendButtons);
  }
}

/** A job's status gets a tick, unless it has its own mark for an outcome that is not a success. */
export function markStatus(status: string): string {
  return /^[✕⚠] /u.test(status) ? status : `✓ ${status}`;
}

export function describeUnread(state: Extract<FinalState, { kind: "returned" | "failed" }>): string {
  return state.kind === "returned" ? `↩ ${RETURNED[state.why]}` : `⚠ Failed: ${escapeLine(state.cause, 480)}`;
}

export function describeWaitReason(reason: WaitReason, machine: string | null): string {
  if (typeof reason === "object") return `Waiting for ${reason.awaited}`;
  switch (reason) {
    case "thread-creation":
      return "Waiting for the thread to open";
    case "machine":
      return `Waiting for ${formatMachine(machine)} to connect`;
    case "silent-machine":
      return `Waiting for ${formatMachine(machine)} to respond: it may be asleep or offline`;
    case "outdated-worker":
      return `Waiting for an update: ${describeMismatch("worker", formatMachine(machine))}`;
    case "outdated-edge":
      return `Waiting for an update: ${describeMismatch("edge", formatMachine(machine))}`;
    case "stop":
      return "Waiting for pi to stop";
    case "compaction":
      return "Waiting for pi to compact its history";
    case "terminal":
      return "Waiting for the session to be closed in pi's terminal";
    case "capacity":
      return `Waiting for room: ${formatMachine(machine)} runs as many sessions as it may (\`TILLER_MAX_SESSIONS\`)`;
    case "disk":
      return `Waiting for free space: the disk of ${formatMachine(machine)} is full`;
    case "login":
      return `Waiting for a login on ${formatMachine(machine)}: pi has no model until the bot's owner uses \`/login\``;
    case "usage-limit":
      return "Waiting for the model's usage limit to end";
    case "lookup":
      return "Waiting for Discord to answer a check of this message";
    case "dialog":
      return "Waiting for an answer to pi's question";
    case "answer":
      return "On its way to pi as the answer";
    case "earlier-job":
      return "Waiting for the command before it";
    case "own-job":
    case "side-task":
      return "Under way";
    case "end-of-run":
      return "Queued until this run ends";
    case "end-of-step":
      return "Waiting for pi's current step to end";
    case "start-of-run":
      return "Waiting for pi to start";
  }
}

/** A plain message is visible already, so its receipt is a reply to it, and quotes it only to offer it for sending again. */
function receipt(message: ShownMessage, status: string, buttons: Button[]): MessageBody {
  const { id, text, attached, state, voice, details } = message;
  if (isPlain(message) && isUnread(state) && buttons.length === 0 && voice !== "transcribed")
    return { content: `-# ${status}`, tone: "quiet", replyTo: id };
  const files = attached ? `\n> 📎 ${escapeLine(attached.files.map(({ name }) => name).join(", "), 100)}` : "";
  const lastLine = details.note === undefined ? status : `${status} · ${details.note}`;
  return {
    content: `${details.sender}${details.subject}${text && `\n${blockQuote(text, 1_100)}`}${files}\n-# ${lastLine}`,
    buttons,
    tone: "quiet",
  };
}

const STORED = ". Your messages are stored, and will run in order.";

export function renderWaitNotice(reason: WaitReason, machine: string | null): MessageBody {
  return quietMessage(`-# ${describeWaitReason(reason, machine)}${STORED}`);
}

/** Puts the notice into the past tense. */
export function renderClosedWaitNotice({ content }: MessageBody, machine: string | null): MessageBody {
  if (content.startsWith("-# Waiting for room"))
    return quietMessage(`-# Waited for room on ${formatMachine(machine)}.`);
  return quietMessage(
    `${content
      .replace(/^-# (Waiting|Under way)/, "-# Waited")
      .replace(STORED, "")
      .replace(/: .*/, "")}.`,
  );
}
