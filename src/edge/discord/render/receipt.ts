/** A receipt: who sent a message, its text, and one small line that says what has become of it. */
import type { FinalState } from "../../../protocol/message-state.ts";
import type { MessageContent } from "../../conversation/message.ts";
import type { WaitReason } from "../../conversation/view.ts";
import type { ButtonAction, MessageBody } from "./body.ts";
import { blockQuote, escapeLine, formatMachine } from "./format.ts";
import { INPUT_LIMIT } from "./modals.ts";

/** The receipts of a plain message. */
export const REACTION = { waiting: "⏳", read: "✅", handled: "✅", returned: "↩️", failed: "⚠️" } as const;

const WITHDRAWN = { resent: "↩ Sent again below", discarded: "✕ Discarded", deleted: "✕ Withdrawn" } as const;

const RETURNED = {
  stop: "Returned unread by Stop",
  clear: "Returned unread by /clear",
  revoked: "Returned unread: this thread's machine was revoked",
  stale: "Returned unread: it waited over a day. Run it now?",
} as const;

export function renderWaitingReceipt(message: MessageContent, reason: WaitReason, machine: string | null): MessageBody {
  return receipt(message, `⏳ ${describeWaitReason(reason, machine)}`, reason === "end-of-step" ? ["interrupt"] : []);
}

/** `jobStatus` is what the job's renderer says, for a job that was carried out. */
export function renderFinalReceipt(message: MessageContent, state: FinalState, jobStatus?: string): MessageBody {
  const isEditable = !message.job && message.text.length <= INPUT_LIMIT;
  const resendButtons: ButtonAction[] = isEditable ? ["run", "edit", "discard"] : ["run", "discard"];
  switch (state.kind) {
    case "read":
      return receipt(message, "✓ Read by pi", []);
    case "handled":
      return receipt(message, `✓ ${jobStatus ?? "Handled by an extension"}`, []);
    case "returned":
      return receipt(message, `↩ ${RETURNED[state.why]}`, resendButtons);
    case "withdrawn":
      return receipt(message, WITHDRAWN[state.why], []);
    case "failed":
      return receipt(message, `⚠ Failed: ${escapeLine(state.cause, 400)}`, resendButtons);
  }
}

export function describeWaitReason(reason: WaitReason, machine: string | null): string {
  switch (reason) {
    case "thread-creation":
      return "Waiting for the thread to open";
    case "machine":
      return `Waiting for ${formatMachine(machine)} to connect`;
    case "stop":
      return "Waiting for pi to stop";
    case "compaction":
      return "Waiting for pi to compact its history";
    case "terminal":
      return "Waiting for the session to be closed in pi's terminal";
    case "dialog":
      return "Waiting for an answer to pi's question";
    case "earlier-job":
      return "Waiting for the command before it";
    case "own-job":
      return "Under way";
    case "end-of-run":
      return "Queued until this run ends";
    case "end-of-step":
      return "Waiting for pi's current step to end";
    case "start-of-run":
      return "Waiting for pi to start";
  }
}

function receipt(
  { id, author, text, quote, attached }: MessageContent,
  status: string,
  actions: ButtonAction[],
): MessageBody {
  const files = attached ? `\n> 📎 ${escapeLine(attached.files.map(({ name }) => name).join(", "), 100)}` : "";
  const subject =
    quote?.kind === "picked" ? `, about ${escapeLine(quote.author, 64)}'s “${escapeLine(quote.text, 100)}”` : "";
  return {
    content: `**${escapeLine(author.name, 64)}**${subject}${text && `\n${blockQuote(text, 1_150)}`}${files}\n-# ${status}`,
    buttons: actions.map((action) => ({ action, target: id })),
    tone: "quiet",
  };
}
