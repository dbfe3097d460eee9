/** A client can split a long paste into several messages, of which only the first mentions the bot and opens a thread. */
import * as v from "valibot";
import { compareIds } from "../../runtime/ids.ts";
import type { Ledger, Table } from "../../runtime/ledger.ts";
import type { DiscordMessage } from "../api/message.ts";
import { timeOf } from "../api/snowflake.ts";

/** A part is followed by another only if it is at least half of what a message can hold, and only for this long. */
const LONG_PART = 1_000;
const GAP_MS = 10_000;

export class Pastes {
  /** For each channel and author, their last long part, and the thread that it goes to. */
  readonly #open: Table<{ lastId: string; threadId: string }>;
  /** For each later part, the id of its thread. */
  readonly #parts: Table<string>;

  constructor(ledger: Ledger) {
    this.#open = ledger.table("pastes", v.object({ lastId: v.string(), threadId: v.string() }));
    this.#parts = ledger.table("paste-parts", v.string());
  }

  threadOf(messageId: string): string | undefined {
    return this.#parts.get(messageId);
  }

  /** Call this for each mention in a channel. */
  begin(message: DiscordMessage): void {
    this.#remember(message, message.id);
  }

  /** Returns whether the message is a later part of a paste. */
  tryContinue(message: DiscordMessage): boolean {
    if (this.threadOf(message.id) !== undefined) return true;
    const open = this.#open.get(keyOf(message));
    if (!open || compareIds(message.id, open.lastId) <= 0 || timeOf(message.id) - timeOf(open.lastId) > GAP_MS)
      return false;
    this.#parts.put(message.id, open.threadId);
    this.#remember(message, open.threadId);
    return true;
  }

  #remember(message: DiscordMessage, threadId: string): void {
    if (message.content.length >= LONG_PART) this.#open.put(keyOf(message), { lastId: message.id, threadId });
    else if (this.#open.get(keyOf(message))) this.#open.delete(keyOf(message));
  }
}

function keyOf({ channel_id: channelId, author }: DiscordMessage): string {
  return `${channelId}:${author.id}`;
}
