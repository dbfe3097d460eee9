/** Derives events from pi's session file: which messages were read, what was answered, and which files were sent. */
import { existsSync, readFileSync } from "node:fs";
// oxlint-disable-next-line no-restricted-imports -- A type loads nothing, and this one is the format of the session file.
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import * as v from "valibot";
import type { Payload } from "../../protocol/contract.ts";
import { FILE_PIECE_BYTES, type RecordedEvent } from "../../protocol/events.ts";
import { LINE_LIMIT, SYSTEM_ID_PREFIX } from "../../protocol/fields.ts";

/** The type of the custom entry that `tiller open` appends before it starts pi's terminal. */
export const HANDOFF_ENTRY_TYPE = "tiller-terminal";
/** The type of the entry that follows a history which was copied from another thread or from pi's terminal. */
export const COPY_ENTRY_TYPE = "tiller-copy";
/** The type of a message that tells the model what has happened to its files. The thread does not show it. */
export const NOTE_ENTRY_TYPE = "tiller-note";
/** The field of a user message that holds the id of the thread's message. */
export const ID_FIELD = "tillerId";
/** A user message has this field if it steered a run instead of starting one. */
export const STEER_FIELD = "tillerSteer";
/** The field of a user message that holds its author's words, if pi was given more, such as quoted material. */
export const OWN_TEXT_FIELD = "tillerOwnText";
/** The field of an entry that holds the text to post for it, such as what an extension's renderer drew. */
export const SHOWN_FIELD = "tillerText";

export type { SessionEntry };
type Message = Extract<SessionEntry, { type: "message" }>["message"];
export type AssistantMessage = Extract<Message, { role: "assistant" }>;

/** The id of the thread's message from which pi built this one, if there is one. */
export function messageIdOf(message: Message): string | undefined {
  const id: unknown = Reflect.get(message, ID_FIELD);
  return typeof id === "string" ? id : undefined;
}

/** Whether it is the Thread's own request that pi go on, which no person wrote. */
export function isSystemMessage(entry: SessionEntry): boolean {
  return entry.type === "message" && (messageIdOf(entry.message)?.startsWith(SYSTEM_ID_PREFIX) ?? false);
}

export function textOf({ content }: Pick<Extract<Message, { content: unknown }>, "content">): string {
  if (typeof content === "string") return content.trim();
  const text = content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n\n");
  return text.trim();
}

/** What a person wrote of a user message, for showing it to people. */
export function ownTextOf(message: Extract<Message, { role: "user" }>): string {
  const own: unknown = Reflect.get(message, OWN_TEXT_FIELD);
  return typeof own === "string" ? own : textOf(message);
}

/** How a feature derives events from its own entries. The supervisor needs it too, to replay a file after a crash. */
export interface EntryReader {
  /** The event that follows from the entry at `index`, if one does. */
  eventAt(entries: readonly SessionEntry[], index: number): Payload | undefined;
  /** Whether the event of a later entry can depend on this entry's content. A replay drops the content of all others. */
  isReadLater(entry: SessionEntry): boolean;
}

/** Returns the events of `entries`, from index `from` on. A position counts entries from 1. */
export function recordedEventsOf(
  entries: readonly SessionEntry[],
  from: number,
  readers: readonly EntryReader[],
): RecordedEvent[] {
  return entries.slice(from).flatMap((entry, offset): RecordedEvent[] => {
    const index = from + offset;
    const shown: unknown = Reflect.get(entry, SHOWN_FIELD);
    if (typeof shown === "string" && entry.type !== "message") return answerEventOf(shown, index);
    if (entry.type === "custom" && entry.customType === FILE_ENTRY_TYPE) return fileEventsOf(entry.data, index + 1);
    const payloads = readers.flatMap((reader) => reader.eventAt(entries, index) ?? []);
    if (payloads.length > 0)
      return payloads.map((payload, piece) => ({ kind: "feature-entry", at: [index + 1, piece], ...payload }));
    if (entry.type === "custom_message" && entry.display) return answerEventOf(withoutMarkup(textOf(entry)), index);
    if (entry.type !== "message") return [];
    const { message } = entry;
    const id = message.role === "user" ? messageIdOf(message) : undefined;
    if (id !== undefined) return [{ kind: "read", at: [index + 1, 0], id }];
    if (message.role === "toolResult")
      return message.toolName === SEND_FILE ? fileEventsOf(message.details, index + 1) : [];
    if (message.role !== "assistant" || !isAnswer(message, previousMessage(entries, index))) return [];
    return answerEventOf(typeof shown === "string" ? shown : textOf(message), index, endsTurn(message));
  });
}

/** Extensions often wrap a message in XML for the model. Its attributes and innermost elements become labelled lines. */
function withoutMarkup(text: string): string {
  const [, root] = /^<([\w-]+)[\s>]/.exec(text) ?? [];
  if (!root || !text.endsWith(`</${root}>`)) return text;
  const entities: Readonly<Record<string, string>> = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" };
  const closed = new Set(Array.from(text.matchAll(/<\/([\w-]+)>/g), ([, name]) => name));
  const labelled = (attributes: string): string => attributes.replace(/\s+([\w-]+)="([^"]*)"/g, "\n$1: $2");
  return text
    .replace(/(?<!^)<([\w-]+)>([^<]*)<\/\1>/g, "\n$1: $2\n")
    .replace(/<\/?([\w-]+)((?:\s+[\w-]+="[^"]*")*)\s*(\/?)>/g, (tag, name: string, attributes: string, slash) =>
      // Without a closing tag it is ordinary text, such as the parameter of `Array<string>`.
      closed.has(name) || slash ? `${labelled(attributes)}\n` : tag,
    )
    .replace(/&(lt|gt|amp|quot|apos);/g, (entity, name: string) => entities[name] ?? entity)
    .replace(/\n\s*\n/g, "\n")
    .trim();
}

/** The answer is whole here, and the supervisor splits it into pieces. `at[1]` is the first piece to send. */
function answerEventOf(text: string, index: number, isFinal: boolean = false): RecordedEvent[] {
  return text === "" ? [] : [{ kind: "answer", at: [index + 1, 0], pieces: 1, text, ...(isFinal && { isFinal }) }];
}

export function endsTurn({ stopReason }: AssistantMessage): boolean {
  return stopReason === "stop" || stopReason === "length";
}

/** A short remark between two tool calls is only shown in the progress message, unless it replies to a message that steered the run. */
function isAnswer(message: AssistantMessage, previous: Message | undefined): boolean {
  if (endsTurn(message)) return true;
  const isReply = previous?.role === "user" && STEER_FIELD in previous;
  return message.stopReason === "toolUse" && (isReply || textOf(message).length > LINE_LIMIT);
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

export const SEND_FILE = "send_file";
/** The type of a custom entry whose data is a `SentFile`: an image that an answer embeds. */
export const FILE_ENTRY_TYPE = "tiller-file";

/** `copy` is the path of the copy to upload, or null if the file is too large. */
const sentFileSchema = v.object({
  path: v.string(),
  size: v.number(),
  comment: v.string(),
  copy: v.nullable(v.string()),
  hasHidden: v.optional(v.boolean()),
});
export type SentFile = v.InferOutput<typeof sentFileSchema>;

function fileEventsOf(sent: unknown, entry: number): RecordedEvent[] {
  if (!v.is(sentFileSchema, sent)) return [];
  const { path, size, comment, copy, hasHidden } = sent;
  const pieces = copy !== null && existsSync(copy) ? base64Pieces(readFileSync(copy)) : [];
  const file = { kind: "file", pieces: pieces.length, size, path, comment, ...(hasHidden && { hasHidden }) } as const;
  return (pieces.length > 0 ? pieces : [""]).map((base64, piece) => ({ ...file, at: [entry, piece], base64 }));
}

export function pieceCount(bytes: Buffer): number {
  return Math.max(1, Math.ceil(bytes.length / FILE_PIECE_BYTES));
}

/** Splits a file into pieces that each fit one frame. An empty file has one empty piece. */
export function base64Pieces(bytes: Buffer): string[] {
  return Array.from({ length: pieceCount(bytes) }, (_, piece) =>
    bytes.toString("base64", piece * FILE_PIECE_BYTES, (piece + 1) * FILE_PIECE_BYTES),
  );
}
