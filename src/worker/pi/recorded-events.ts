/** What pi's session file proves: which messages were read, what was answered, and which files were sent. */
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { LINE_LIMIT } from "../../protocol/fields.ts";
import { splitText } from "../../protocol/text.ts";
import type { Replay } from "../port.ts";
import { fileFacts } from "./sent-files.ts";
import { idOf } from "./tagging.ts";
import { redact } from "../secrets.ts";
import { ANSWER_PIECE_LIMIT, type RecordedEvent, isAfter, type Position } from "../../protocol/events.ts";

export const TERMINAL_MARK = "tiller-terminal";

type Message = Extract<SessionEntry, { type: "message" }>["message"];
export type AssistantMessage = Extract<Message, { role: "assistant" }>;

export function textOf({ content }: AssistantMessage | Extract<SessionEntry, { type: "custom_message" }>): string {
  if (typeof content === "string") return redact(content.trim());
  const text = content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n\n");
  return redact(text.trim());
}

/** The facts in `entries` from index `from` on. A position counts entries from 1. */
export function recordedEventsOf(entries: readonly SessionEntry[], from: number): RecordedEvent[] {
  return entries.slice(from).flatMap((entry, offset): RecordedEvent[] => {
    const index = from + offset;
    if (entry.type === "custom_message" && entry.display) return answerFacts(textOf(entry), index);
    if (entry.type !== "message") return [];
    const { message } = entry;
    const id = message.role === "user" ? idOf(message) : undefined;
    if (id !== undefined) return [{ kind: "read", at: [index + 1, 0], id }];
    if (message.role === "toolResult") return fileFacts(message, index + 1);
    if (message.role !== "assistant" || !isAnswer(message, lastSaid(entries, index))) return [];
    return answerFacts(textOf(message), index);
  });
}

function answerFacts(whole: string, index: number): RecordedEvent[] {
  const parts = splitText(whole, ANSWER_PIECE_LIMIT);
  return parts.map((text, piece) => ({ kind: "answer", at: [index + 1, piece], pieces: parts.length, text }));
}

export function replayOf(entries: readonly SessionEntry[], after: Position | null): Replay {
  const facts = after
    ? recordedEventsOf(entries, Math.max(0, after[0] - 1)).filter(({ at }) => isAfter(at, after))
    : [];
  const last = lastSaid(entries, entries.length);
  const isInTerminal = terminalEntries(entries);
  return {
    facts: facts.filter(({ at }) => !isInTerminal[at[0] - 1]),
    at: [entries.length, Number.MAX_SAFE_INTEGER],
    finished: last?.role === "assistant" && endsTurn(last),
  };
}

/** What was said in the terminal was read there. It lasts from the mark to the next message of ours. */
function terminalEntries(entries: readonly SessionEntry[]): boolean[] {
  let isInside = false;
  return entries.map((entry) => {
    if (entry.type === "custom" && entry.customType === TERMINAL_MARK) isInside = true;
    else if (entry.type === "message" && idOf(entry.message) !== undefined) isInside = false;
    return isInside;
  });
}

function endsTurn({ stopReason }: AssistantMessage): boolean {
  return stopReason === "stop" || stopReason === "length";
}

/** A short remark between two tools belongs in the progress message, unless it is the reply to a person. */
function isAnswer(message: AssistantMessage, previous: Message | undefined): boolean {
  if (endsTurn(message)) return true;
  return message.stopReason === "toolUse" && (previous?.role === "user" || textOf(message).length > LINE_LIMIT);
}

/** The conversation's last message before `index`, passing over failed requests and pi's own bookkeeping. */
function lastSaid(entries: readonly SessionEntry[], index: number): Message | undefined {
  for (let at = index - 1; at >= 0; at--) {
    const entry = entries[at];
    if (entry?.type !== "message") continue;
    const { message } = entry;
    const isSaid = message.role === "assistant" ? message.stopReason !== "error" : message.role !== "system";
    if (isSaid) return message;
  }
  return undefined;
}
