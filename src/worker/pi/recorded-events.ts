/** Derives events from pi's session file: which messages were read, what was answered, and which files were sent. */
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { isAfter, type Position, type RecordedEvent } from "../../protocol/events.ts";
import { LINE_LIMIT } from "../../protocol/fields.ts";
import type { Replay } from "../session/pi-adapter.ts";
import { messageIdOf } from "./prompt-tracker.ts";
import { fileEventsOf } from "./sent-files.ts";

/** The type of the custom entry that `tiller open` appends before it starts pi's terminal. */
export const HANDOFF_ENTRY_TYPE = "tiller-terminal";

type Message = Extract<SessionEntry, { type: "message" }>["message"];
export type AssistantMessage = Extract<Message, { role: "assistant" }>;

export function textOf({ content }: AssistantMessage | Extract<SessionEntry, { type: "custom_message" }>): string {
  if (typeof content === "string") return content.trim();
  const text = content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n\n");
  return text.trim();
}

/** Returns the events of `entries`, from index `from` on. A position counts entries from 1. */
export function recordedEventsOf(entries: readonly SessionEntry[], from: number): RecordedEvent[] {
  return entries.slice(from).flatMap((entry, offset): RecordedEvent[] => {
    const index = from + offset;
    if (entry.type === "custom_message" && entry.display) return answerEventOf(textOf(entry), index);
    if (entry.type !== "message") return [];
    const { message } = entry;
    const id = message.role === "user" ? messageIdOf(message) : undefined;
    if (id !== undefined) return [{ kind: "read", at: [index + 1, 0], id }];
    if (message.role === "toolResult") return fileEventsOf(message, index + 1);
    if (message.role !== "assistant" || !isAnswer(message, previousMessage(entries, index))) return [];
    return answerEventOf(textOf(message), index);
  });
}

/** The answer is whole here, and outgoing.ts splits it into pieces. `at[1]` is the first piece to send. */
function answerEventOf(text: string, index: number): RecordedEvent[] {
  return text === "" ? [] : [{ kind: "answer", at: [index + 1, 0], pieces: 1, text }];
}

export function replayOf(entries: readonly SessionEntry[], after: Position | null): Replay {
  const last = previousMessage(entries, entries.length);
  const isFromTerminal = markTerminalEntries(entries);
  return {
    events: after ? eventsAfter(entries, after).filter(({ at }) => !isFromTerminal[at[0] - 1]) : [],
    at: [entries.length, Number.MAX_SAFE_INTEGER],
    finished: last?.role === "assistant" && endsTurn(last),
  };
}

function eventsAfter(entries: readonly SessionEntry[], after: Position): RecordedEvent[] {
  const [entry, piece] = after;
  return recordedEventsOf(entries, Math.max(0, entry - 1)).flatMap((event): RecordedEvent[] => {
    if (isAfter(event.at, after)) return [event];
    // The Thread may have only the first pieces of this answer.
    return event.kind === "answer" ? [{ ...event, at: [entry, piece + 1] }] : [];
  });
}

/**
 * Returns, for each entry, whether pi's terminal wrote it. The user has seen those entries there, so they are not
 * replayed. They reach from a hand-off entry to the next message that came from the thread.
 */
function markTerminalEntries(entries: readonly SessionEntry[]): boolean[] {
  let isFromTerminal = false;
  return entries.map((entry) => {
    if (entry.type === "custom" && entry.customType === HANDOFF_ENTRY_TYPE) isFromTerminal = true;
    else if (entry.type === "message" && messageIdOf(entry.message) !== undefined) isFromTerminal = false;
    return isFromTerminal;
  });
}

function endsTurn({ stopReason }: AssistantMessage): boolean {
  return stopReason === "stop" || stopReason === "length";
}

/** A short remark between two tool calls is only shown in the progress message, unless it replies to a person. */
function isAnswer(message: AssistantMessage, previous: Message | undefined): boolean {
  if (endsTurn(message)) return true;
  return message.stopReason === "toolUse" && (previous?.role === "user" || textOf(message).length > LINE_LIMIT);
}

/** The conversation's last message before `index`. Failed requests and pi's system messages are skipped. */
function previousMessage(entries: readonly SessionEntry[], index: number): Message | undefined {
  for (let at = index - 1; at >= 0; at--) {
    const entry = entries[at];
    if (entry?.type !== "message") continue;
    const { message } = entry;
    const isSkipped = message.role === "assistant" ? message.stopReason === "error" : message.role === "system";
    if (!isSkipped) return message;
  }
  return undefined;
}
