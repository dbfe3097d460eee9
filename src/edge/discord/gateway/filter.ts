/** Which of the messages that the Gateway brings may be meant for pi. */
import { MessageType } from "discord-api-types/v10";
import * as v from "valibot";
import type { Engine } from "../../runtime/engine.ts";
import { compareIds } from "../../runtime/ids.ts";
import type { Cell, Ledger, Table } from "../../runtime/ledger.ts";
import { type AllowList, isAllowed } from "../access.ts";
import { type DiscordMessage, snowflakeAt, timeOf } from "../api/message.ts";
import { type BotIdentity, mentionsBot } from "../api/plain-message.ts";

/** The types of message that people write. All others are Discord's own, such as "pinned a message". */
const WRITTEN_TYPES = [MessageType.Default, MessageType.Reply];

/** A person wrote it, did not address it to someone else, and is allowed or may turn out to be. */
export function isCandidate(message: DiscordMessage, bot: BotIdentity, allowList: AllowList, isDm: boolean): boolean {
  const { author, webhook_id, type, content, member } = message;
  if (author.bot || webhook_id || !WRITTEN_TYPES.includes(type)) return false;
  const addressesOthers = /^\s*(<@[!&]?\d+>|@everyone\b|@here\b)/.test(content);
  if (addressesOthers && !isDm && !mentionsBot(message, bot)) return false;
  return isAllowed(allowList, author.id, member?.roles ?? null) !== false;
}

/** For each id, the id of the first message that counts. It is null until the list was first seen. */
const schema = v.object({ since: v.nullish(v.record(v.string(), v.string()), null) });

/**
 * Since when each user and role has been allowed. What someone wrote before that was a stranger's, however late it
 * arrives.
 */
export class AccessHistory {
  readonly #engine: Engine;
  readonly #current: () => AllowList;
  readonly #state: Cell<v.InferOutput<typeof schema>>;

  constructor(engine: Engine, current: () => AllowList) {
    this.#engine = engine;
    this.#current = current;
    this.#state = engine.ledger.cell("access", schema);
  }

  /** Call this in every step. */
  refresh(): void {
    const { users, roles } = this.#current();
    const { since: known } = this.#state.value;
    const ids = [...new Set([...users, ...roles])];
    if (known && ids.length === Object.keys(known).length && ids.every((id) => id in known)) return;
    const first = known ? String(snowflakeAt(this.#engine.now)) : "0";
    this.#state.update({ since: Object.fromEntries(ids.map((id) => [id, known?.[id] ?? first])) });
  }

  /** Those who are allowed now, and already were when that message was written. */
  allowedFor(messageId: string): AllowList {
    const { users, roles } = this.#current();
    const wasAllowed = (id: string): boolean => compareIds(this.#state.value.since?.[id] ?? "0", messageId) <= 0;
    return { users: users.filter(wasAllowed), roles: roles.filter(wasAllowed) };
  }
}

/** A part is followed by another only if it is at least half of what a message can hold, and only for this long. */
const LONG_PART = 1_000;
const GAP_MS = 10_000;

/**
 * A client can split a long paste into several messages, of which only the first mentions the bot and opens a thread.
 */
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
