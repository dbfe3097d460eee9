/** A message as the thread shows it: who sent it, its text, and one small line on where it is. */
import type { FinalState } from "../../protocol/message-state.ts";
import type { Wait } from "../thread/next-step.ts";
import type { Letter } from "../thread/state.ts";
import type { Body, ButtonAction } from "./body.ts";
import { INPUT_LIMIT } from "./modals.ts";
import { blockQuote, machineName, plainLine } from "./plain.ts";
import { describeReport } from "./report.ts";

export function renderWaiting(letter: Letter, wait: Wait, machine: string | null): Body {
  return receipt(letter, `⏳ ${describeWait(wait, machine)}`, wait === "step" ? ["interrupt"] : []);
}

export function renderSettled(letter: Letter, state: FinalState): Body {
  const choices: ButtonAction[] =
    !letter.job && letter.text.length <= INPUT_LIMIT ? ["run", "edit", "discard"] : ["run", "discard"];
  switch (state.kind) {
    case "read":
      return receipt(letter, "✓ Read by pi", []);
    case "handled":
      return receipt(letter, `✓ ${state.job ? describeReport(state.job.result) : "Handled by an extension"}`, []);
    case "returned":
      return receipt(letter, `↩ ${RETURNED[state.why]}`, choices);
    case "withdrawn":
      return receipt(letter, WITHDRAWN[state.why], []);
    case "failed":
      return receipt(letter, `⚠ Failed: ${plainLine(state.cause, 400)}`, choices);
  }
}

const WITHDRAWN = { resent: "↩ Sent again below", discarded: "✕ Discarded", deleted: "✕ Withdrawn" } as const;

/** A plain message's receipt. */
export const REACTION = { waiting: "⏳", read: "✅", handled: "✅", returned: "↩️", failed: "⚠️" } as const;

const RETURNED = {
  stop: "Returned unread by Stop",
  clear: "Returned unread by /clear",
  revoked: "Returned unread: this thread's machine was revoked",
  stale: "Returned unread: it waited over a day. Run it now?",
} as const;

export function describeWait(wait: Wait, machine: string | null): string {
  switch (wait) {
    case "thread":
      return "Waiting for the thread to open";
    case "machine":
      return `Waiting for ${machineName(machine)} to connect`;
    case "stop":
      return "Waiting for pi to stop";
    case "compaction":
      return "Waiting for pi to compact its history";
    case "terminal":
      return "Waiting for the session to be closed in pi's terminal";
    case "answer":
      return "Waiting for an answer to pi's question";
    case "job":
      return "Waiting for the command before it";
    case "under-way":
      return "Under way";
    case "run":
      return "Queued until this run ends";
    case "step":
      return "Waiting for pi's current step to end";
    case "start":
      return "Waiting for pi to start";
  }
}

function receipt({ id, author, text, quote, attached }: Letter, status: string, actions: ButtonAction[]): Body {
  const names = attached ? `\n> 📎 ${plainLine(attached.files.map(({ name }) => name).join(", "), 100)}` : "";
  const about =
    quote?.kind === "picked" ? `, about ${plainLine(quote.author, 64)}'s “${plainLine(quote.text, 100)}”` : "";
  return {
    content: `**${plainLine(author.name, 64)}**${about}${text && `\n${blockQuote(text, 1_150)}`}${names}\n-# ${status}`,
    buttons: actions.map((action) => ({ action, target: id })),
    tone: "quiet",
  };
}
