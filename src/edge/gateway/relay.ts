/** Carries plain messages to their Threads: stored first, then one at a time for each channel, oldest first. */
import type { Allowed } from "../access/rule.ts";
import type { DiscordMessage } from "../discord/message.ts";
import { compareIds } from "../discord/requests.ts";
import { type Engine, Errand, NEVER } from "../engine.ts";
import type { Table } from "../storage/ledger.ts";
import type { Delivered, Item, Route } from "./items.ts";
import { type Bot, editedAt, isCandidate, mentionsBot } from "./sift.ts";

export type Deliver = (item: Item, route: Route, done: (delivered: Delivered | null) => void) => void;

export interface RelayOwner {
  bot(): Bot;
  allowed(): Allowed;
  /** Older messages of this item's channel may still be on their way. */
  isHeld(item: Queued): boolean;
  /** A channel has just become one of ours. */
  onAdopted(channelId: string, since: string): void;
  onDm(userId: string): void;
}

export type Queued = Item & {
  readonly isDm: boolean;
  /**
   * A message that has left stays until its delivery is answered, even if it is deleted. Else a call that is still on
   * its way could land after the deletion, and a mention's Thread would not be known.
   */
  readonly hasLeft?: true;
};

const TURN = { create: 0, edit: 1, delete: 2, "thread-delete": 3 } as const;

function keyOf({ messageId, kind }: Pick<Item, "messageId" | "kind">): string {
  return `${messageId}:${kind}`;
}

export class Relay {
  readonly #engine: Engine;
  readonly #owner: RelayOwner;
  readonly #deliver: Deliver;
  /** Our threads and DMs, each with the id after which its messages are for pi. */
  readonly #ours: Table<string>;
  readonly #queue: Table<Queued>;
  readonly #lanes = new Map<string, Errand>();

  constructor(engine: Engine, owner: RelayOwner, deliver: Deliver) {
    this.#engine = engine;
    this.#owner = owner;
    this.#deliver = deliver;
    this.#ours = engine.ledger.table("ours");
    this.#queue = engine.ledger.table("queue");
  }

  since(channelId: string): string | undefined {
    return this.#ours.get(channelId);
  }

  adopt(channelId: string, since: string): void {
    if (this.since(channelId) !== undefined) return;
    this.#ours.put(channelId, since);
    this.#owner.onAdopted(channelId, since);
  }

  /** Each of these gives whether it stored anything. */
  created(message: DiscordMessage, isDm: boolean): boolean {
    const { id: messageId, channel_id: channelId } = message;
    const bot = this.#owner.bot();
    if (!isCandidate(message, bot, this.#owner.allowed())) return false;
    // A resume can replay what was chatter before the thread became ours.
    const since = this.since(channelId);
    if (!isDm && !mentionsBot(message, bot) && (since === undefined || compareIds(messageId, since) < 0)) return false;
    const known = this.#queue.get(keyOf({ messageId, kind: "create" }));
    if (known?.kind === "create" && editedAt(known.message) >= editedAt(message)) return false;
    if (this.#queue.get(keyOf({ messageId, kind: "delete" }))) return false;
    return this.#put({ kind: "create", channelId, messageId, message, isDm });
  }

  edited(message: DiscordMessage, isDm: boolean): boolean {
    const { id: messageId, channel_id: channelId, author } = message;
    if (author.bot || editedAt(message) === 0) return false;
    // A forgotten mention may have been added.
    if (!this.#mayBeKnown(channelId, messageId)) return !isDm && this.created(message, isDm);
    const create = this.#queue.get(keyOf({ messageId, kind: "create" }));
    // A message that has not left yet leaves as edited. The edit follows in case it is leaving just now.
    if (create) this.#put({ kind: "create", channelId, messageId, message, isDm });
    // It may have been left alone as an aside to someone else. If not, the Thread knows it for a repeat.
    else if (this.since(channelId) !== undefined) this.created(message, isDm);
    return this.#put({ kind: "edit", channelId, messageId, message, isDm });
  }

  deleted(channelId: string, messageId: string): boolean {
    if (!this.#mayBeKnown(channelId, messageId)) return false;
    const create = this.#queue.get(keyOf({ messageId, kind: "create" }));
    if (create && !create.hasLeft) this.#queue.delete(keyOf(create));
    return this.#put({ kind: "delete", channelId, messageId, isDm: create?.isDm ?? false });
  }

  threadDeleted(threadId: string): boolean {
    if (this.since(threadId) === undefined) return false;
    return this.#put({ kind: "thread-delete", channelId: threadId, messageId: threadId, isDm: false });
  }

  advance(): number {
    const firsts = new Map<string, Queued>();
    const inOrder = this.#queue
      .all()
      .sort((a, b) => compareIds(a.messageId, b.messageId) || TURN[a.kind] - TURN[b.kind]);
    for (const item of inOrder) if (!firsts.has(item.channelId)) firsts.set(item.channelId, item);
    for (const [channelId, lane] of this.#lanes)
      if (!firsts.has(channelId) && !lane.isOut) this.#lanes.delete(channelId);
    let wakeAt = NEVER;
    for (const [channelId, item] of firsts) {
      if (this.#owner.isHeld(item)) continue;
      const lane = this.#lanes.get(channelId) ?? new Errand(this.#engine);
      this.#lanes.set(channelId, lane);
      const route = this.#routeOf(item);
      if (item.kind === "create" && !item.hasLeft) this.#put({ ...item, hasLeft: true });
      const at = lane.run<Delivered>(
        (done) => this.#deliver(item, route, done),
        (delivered) => this.#onDelivered(item, delivered),
      );
      wakeAt = Math.min(wakeAt, at);
    }
    return wakeAt;
  }

  #onDelivered(item: Queued, { conversation }: Delivered): void {
    // A later version that was stored meanwhile has yet to go.
    const current = this.#queue.get(keyOf(item));
    const version = (each: Queued): number => ("message" in each ? editedAt(each.message) : 0);
    if (current && version(current) === version(item)) this.#queue.delete(keyOf(item));
    if (item.kind === "thread-delete") this.#ours.delete(item.channelId);
    if (item.kind !== "create" || conversation === null) return;
    this.adopt(conversation, item.messageId);
    if (item.isDm) this.#owner.onDm(item.message.author.id);
  }

  /** A thread that was opened from a message has that message's id. */
  #routeOf({ channelId, messageId, isDm, kind }: Queued): Route {
    if (isDm || this.since(channelId) !== undefined) return channelId;
    return kind !== "create" && this.since(messageId) !== undefined ? messageId : null;
  }

  #mayBeKnown(channelId: string, messageId: string): boolean {
    return (
      (this.since(channelId) ?? this.since(messageId) ?? this.#queue.get(keyOf({ messageId, kind: "create" }))) !==
      undefined
    );
  }

  #put(item: Queued): true {
    this.#queue.put(keyOf(item), { ...this.#queue.get(keyOf(item)), ...item });
    return true;
  }
}
