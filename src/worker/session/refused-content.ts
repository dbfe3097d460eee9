/**
 * Chooses what to leave out of the model's context when the provider keeps refusing it. Providers rarely say which part
 * they refuse, so each use drops the likeliest part that is left.
 */
import { isSystemMessage, ownTextOf, type SessionEntry } from "./recorded-events.ts";

type Block = { readonly type: "text"; readonly text: string } | { readonly type: "image" | "thinking" | "toolCall" };

/** An entry of the session, with what is left of it in the model's context. */
interface ContextEntry {
  readonly sourceEntry: SessionEntry;
  readonly messages: readonly { readonly role: string; readonly content?: unknown }[];
}

interface Drop {
  /** Completes "pi goes on without ". */
  readonly description: string;
  /** A null `text` removes the entry from the context. */
  readonly edits: readonly { readonly id: string; readonly text: string | null }[];
}

interface Item {
  readonly id: string;
  readonly index: number;
  readonly role: string;
  readonly text: string;
  /** Of a person's message, only the words that they wrote. */
  readonly shown: string;
  readonly images: number;
}

const PLACEHOLDER = "[This was left out, because the provider refused it. Do not fetch it again.]";
const IMAGE_PLACEHOLDER = "[An image was left out, because the provider refused it. Do not read it again.]";

export function chooseDrop(entries: readonly ContextEntry[]): Drop | null {
  const replies = entries.map(({ sourceEntry: entry }) =>
    entry.type === "message" && entry.message.role === "assistant" ? entry.message : null,
  );
  const lastAccepted = replies.findLastIndex((reply) => reply && !["error", "aborted"].includes(reply.stopReason));
  const firstRefused = replies.findIndex((reply, index) => index > lastAccepted && reply?.stopReason === "error");
  if (firstRefused < 0) return null;
  const all = entries.flatMap((entry, index) => (index > lastAccepted && replies[index] ? [] : itemOf(entry, index)));
  const added = all.filter(({ index }) => index > lastAccepted && index < firstRefused);
  const earlier = all.filter(({ index }) => index <= lastAccepted);
  const blamesImages = /image|media.type|vision/i.test(replies[firstRefused]?.errorMessage ?? "");
  return (
    dropImages(added) ??
    (blamesImages ? dropImages(all) : null) ??
    dropContent(added) ??
    dropImages(all) ??
    dropContent(all.filter(({ index }) => index > firstRefused)) ??
    dropLast(earlier, entries)
  );
}

function itemOf({ sourceEntry, messages: [message] }: ContextEntry, index: number): Item[] {
  if (!message || !["user", "assistant", "toolResult", "custom"].includes(message.role)) return [];
  if (isSystemMessage(sourceEntry)) return [];
  const { role, content } = message;
  const blocks = (typeof content === "string" ? [{ type: "text", text: content }] : content) as readonly Block[];
  const text = blocks.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");
  const images = blocks.filter(({ type }) => type === "image").length;
  const shown =
    sourceEntry.type === "message" && sourceEntry.message.role === "user" ? ownTextOf(sourceEntry.message) : text;
  return text === PLACEHOLDER ? [] : [{ id: sourceEntry.id, index, role, text, shown, images }];
}

function dropImages(items: readonly Item[]): Drop | null {
  const count = items.reduce((sum, { images }) => sum + images, 0);
  const edits = items
    .filter(({ images }) => images > 0)
    .map(({ id, text }) => ({ id, text: `${text}\n${IMAGE_PLACEHOLDER}` }));
  return count === 0 ? null : { description: count === 1 ? "an image" : `${count} images`, edits };
}

function dropContent(items: readonly Item[]): Drop | null {
  const names = items.map(({ role, shown }) =>
    role === "toolResult"
      ? "a tool's output"
      : shown === ""
        ? "a message"
        : `the message “${shown.trim().split(/\s+/, 8).join(" ")}”`,
  );
  const edits = items.map(({ id }) => ({ id, text: PLACEHOLDER }));
  return edits.length === 0 ? null : { description: [...new Set(names)].join(" and "), edits };
}

/** A provider refuses a tool's result without its call, so a reply goes together with the results that follow it. */
function dropLast(items: readonly Item[], entries: readonly ContextEntry[]): Drop | null {
  const last = items.at(-1);
  if (last?.role !== "assistant") return dropContent(items.slice(-1));
  const results = entries.slice(last.index).filter(({ messages }) => messages[0]?.role === "toolResult");
  const ids = [last.id, ...results.map(({ sourceEntry }) => sourceEntry.id)];
  return { description: "its own last step", edits: ids.map((id) => ({ id, text: null })) };
}
