/** Derives events from pi's session file: which messages were read, what was answered, and which files were sent. */
// oxlint-disable-next-line no-restricted-imports -- A type loads nothing, and this one is the format of the session file.
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import type { RecordedEvent } from "../../protocol/events.ts";
import { LINE_LIMIT } from "../../protocol/fields.ts";
import { fileEventsOf } from "./sent-files.ts";

/** The type of the custom entry that `tiller open` appends before it starts pi's terminal. */
export const HANDOFF_ENTRY_TYPE = "tiller-terminal";
/** The type of the entry that follows a history which was copied from another thread or from pi's terminal. */
export const COPY_ENTRY_TYPE = "tiller-copy";
/** The field of a user message that holds the id of the thread's message. */
export const ID_FIELD = "tillerId";

export type { SessionEntry };
type Message = Extract<SessionEntry, { type: "message" }>["message"];
export type AssistantMessage = Extract<Message, { role: "assistant" }>;

/** The id of the thread's message from which pi built this one, if there is one. */
export function messageIdOf(message: Message): string | undefined {
  const id: unknown = Reflect.get(message, ID_FIELD);
  return typeof id === "string" ? id : undefined;
}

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

/** The answer is whole here, and the supervisor splits it into pieces. `at[1]` is the first piece to send. */
function answerEventOf(text: string, index: number): RecordedEvent[] {
  return text === "" ? [] : [{ kind: "answer", at: [index + 1, 0], pieces: 1, text }];
}

export function endsTurn({ stopReason }: AssistantMessage): boolean {
  return stopReason === "stop" || stopReason === "length";
}

/** A short remark between two tool calls is only shown in the progress message, unless it replies to a person. */
function isAnswer(message: AssistantMessage, previous: Message | undefined): boolean {
  if (endsTurn(message)) return true;
  return message.stopReason === "toolUse" && (previous?.role === "user" || textOf(message).length > LINE_LIMIT);
}

/** The conversation's last message before `index`. Failed requests and pi's system messages are skipped. */
export function previousMessage(entries: readonly SessionEntry[], index: number): Message | undefined {
  for (let at = index - 1; at >= 0; at--) {
    const entry = entries[at];
    if (entry?.type !== "message") continue;
    const { message } = entry;
    const isSkipped = message.role === "assistant" ? message.stopReason === "error" : message.role === "system";
    if (!isSkipped) return message;
  }
  return undefined;
}
