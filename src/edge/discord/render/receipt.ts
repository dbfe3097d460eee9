/** A receipt: who sent a message, its text, and one small line that says what has become of it. */
import { HIDDEN } from "../../../protocol/hidden.ts";
import { type FinalState, isUnread } from "../../../protocol/message-state.ts";
import { type InboxMessage, isPlain, type MessageContent, type Quote } from "../../conversation/message.ts";
import type { AnswerOffer, WaitReason } from "../../conversation/view.ts";
import type { ButtonAction, MessageBody } from "./body.ts";
import { answerButton } from "./dialog.ts";
import {
  blockQuote,
  escapeLine,
  formatMachine,
  codeBlock,
  formatDuration,
  formatPath,
  formatTrigger,
} from "./format.ts";
import { INPUT_LIMIT } from "./modals.ts";
import { isSideTask } from "../../../protocol/jobs.ts";
import { clip } from "../../../protocol/text.ts";
import { describeMismatch } from "../../../protocol/version.ts";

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

const HIDDEN_IN_TRANSCRIPT = "What looks like a secret is hidden, from pi too";

const RETURNED = {
  stop: "Returned unread by Stop",
  clear: "Returned unread by /clear",
  revoked: "Returned unread: this thread's machine was revoked",
  restored: "Returned unread: it is from before the edge was restored. Run it now?",
  stale: "Returned unread: it waited over a day. Run it now?",
} as const;

export function renderWaitingReceipt(
  message: InboxMessage,
  reason: WaitReason,
  machine: string | null,
  offer: AnswerOffer | null = null,
): MessageBody {
  const status = `⏳ ${describeWaitReason(reason, machine)}`;
  if (isSideTask(message.job)) return receipt(message, message.isStopping ? "⏳ Stopping" : status, ["stop-task"]);
  // The progress message has the "Interrupt and send" button for a plain message.
  const interrupt = reason === "end-of-step" && !isPlain(message) ? (["interrupt"] as const) : [];
  const edit = message.voice === "transcribed" && message.text.length <= INPUT_LIMIT ? (["transcript"] as const) : [];
  const body = receipt(message, status, offer ? [...edit] : [...interrupt, ...edit]);
  return offer ? { ...body, buttons: [answerButton(offer), ...(body.buttons ?? [])] } : body;
}

/** The receipt of a side task, with what the task has printed so far. */
export function renderTaskPreview(message: InboxMessage, output: string): MessageBody {
  const body = renderWaitingReceipt({ ...message, text: clip(message.text, 300) }, "side-task", null);
  const block = `\n${codeBlock(output, "", 1_100)}\n-# `;
  return { ...body, content: body.content.replace(/\n-# (?=.*$)/, () => block) };
}

/** `jobStatus` is what the job's renderer says, for a job that was carried out. */
export function renderFinalReceipt(message: InboxMessage, state: FinalState, jobStatus?: string): MessageBody {
  const isEditable = !message.job && message.text.length <= INPUT_LIMIT;
  const resendButtons: ButtonAction[] = isEditable ? ["run", "edit", "discard"] : ["run", "discard"];
  switch (state.kind) {
    case "read":
      return receipt(message, message.acceptedBy === undefined ? "✓ Read by pi" : READ_TOO_SOON, []);
    case "answered":
      return receipt(message, "✓ Used as the answer", []);
    case "handled":
      if (state.isStopped) return receipt(message, "⚠ Stopped before it had ended", []);
      return receipt(message, `✓ ${jobStatus ?? (message.job ? "Done" : "Handled by an extension")}`, []);
    case "withdrawn":
      return receipt(message, WITHDRAWN[state.why], []);
    case "returned":
    case "failed":
      return receipt(message, describeUnread(state), resendButtons);
  }
}

export function describeUnread(state: Extract<FinalState, { kind: "returned" | "failed" }>): string {
  return state.kind === "returned" ? `↩ ${RETURNED[state.why]}` : `⚠ Failed: ${escapeLine(state.cause, 480)}`;
}

export function describeWaitReason(reason: WaitReason, machine: string | null): string {
  switch (reason) {
    case "thread-creation":
      return "Waiting for the thread to open";
    case "machine":
      return `Waiting for ${formatMachine(machine)} to connect`;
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
    case "transcript":
      return "Waiting for a voice message to be transcribed";
    case "answer":
      return "On its way to pi as the answer";
    case "earlier-job":
      return "Waiting for the command before it";
    case "own-job":
    case "side-task":
      return "Under way";
    case "setup":
      return "Waiting for the worktree's setup";
    case "end-of-run":
      return "Queued until this run ends";
    case "end-of-step":
      return "Waiting for pi's current step to end";
    case "start-of-run":
      return "Waiting for pi to start";
  }
}

/** A plain message is visible already, so its receipt is a reply to it, and quotes it only to offer it for sending again. */
function receipt(message: InboxMessage, status: string, actions: ButtonAction[]): MessageBody {
  const { id, text, quote, attached, state, voice, trigger } = message;
  if (isPlain(message) && isUnread(state) && actions.length === 0 && voice !== "transcribed")
    return { content: `-# ${status}`, tone: "quiet", replyTo: id };
  const files = attached ? `\n> 📎 ${escapeLine(attached.files.map(({ name }) => name).join(", "), 100)}` : "";
  const late =
    trigger && trigger.kind !== "machine" && trigger.lateMs ? ` · ${formatDuration(trigger.lateMs)} late` : "";
  const hidden = voice && text.includes(HIDDEN) ? ` · ${HIDDEN_IN_TRANSCRIPT}` : "";
  const subject = quote ? describeSubject(quote) : "";
  return {
    content: `${formatSender(message)}${subject}${text && `\n${blockQuote(text, 1_100)}`}${files}\n-# ${status}${late}${hidden}`,
    buttons: actions.map((action) => ({ action, target: id })),
    tone: "quiet",
  };
}

export function formatSender({ author, trigger, voice }: MessageContent): string {
  const name = escapeLine(author.name, 64);
  if (!trigger) return `${voice ? "🎤 " : ""}**${name}**`;
  return trigger.kind === "machine" ? `💻 **${name}**` : `${formatTrigger(trigger)} (${name})`;
}

function describeSubject({ kind, author, text }: Quote): string {
  if (kind === "reply") return "";
  if (kind === "picked") return `, about ${escapeLine(author, 64)}'s “${escapeLine(text, 100)}”`;
  return `, about ${kind === "code" ? formatPath(author) : escapeLine(author, 100)}`;
}
