/** Stores plain messages and their changes, and delivers them to their Threads: one at a time for each channel, oldest first. */
import * as v from "valibot";
import type { AllowList } from "../access/allow-list.ts";
import type { DiscordMessage } from "../api/message.ts";
import { type Engine, NEVER } from "../../runtime/engine.ts";
import type { Table } from "../../runtime/ledger.ts";
import { type Delivered, type QueueItem, queueItemSchema, type Route } from "./queue-item.ts";
import { type BotIdentity, editedAt } from "../api/plain-message.ts";
import { compareIds } from "../../runtime/ids.ts";
import { type Callback, RetryingCall } from "../../runtime/retrying-call.ts";
import { isCandidate, mentionsBot } from "./filter.ts";

export type Deliver = (item: QueueItem, route: Route, done: Callback<Delivered>) => void;

export interface DeliveryQueueOwner {
  bot(): BotIdentity;
  allowList(): AllowList;
  /** A backfill may still bring older messages of this item's channel. */
  isHeld(item: QueueItem): boolean;
  /** The Gateway has just begun to forward this channel's messages. */
  onSubscribed(channelId: string, subscribedSince: string): void;
  onDm(userId: string): void;
}

const KIND_ORDER = { create: 0, edit: 1, delete: 2, "thread-delete": 3 } as const;

function keyOf({ messageId, kind }: Pick<QueueItem, "messageId" | "kind">): string {
  return `${messageId}:${kind}`;
}

export class DeliveryQueue {
  readonly #engine: Engine;
  readonly #owner: DeliveryQueueOwner;
  readonly #deliver: Deliver;
  /** For each of pi's threads and DMs, the id at which forwarding its messages begins. */
  readonly #subscriptions: Table<string>;
  readonly #queue: Table<QueueItem>;
  readonly #calls = new Map<string, RetryingCall>();

  constructor(engine: Engine, owner: DeliveryQueueOwner, deliver: Deliver) {
    this.#engine = engine;
    this.#owner = owner;
    this.#deliver = deliver;
    this.#subscriptions = engine.ledger.table("subscriptions", v.string());
    this.#queue = engine.ledger.table("queue", queueItemSchema);
  }

  subscribedSince(channelId: string): string | undefined {
    return this.#subscriptions.get(channelId);
  }

  subscribe(channelId: string, subscribedSince: string): void {
    if (this.subscribedSince(channelId) !== undefined) return;
    this.#subscriptions.put(channelId, subscribedSince);
    this.#owner.onSubscribed(channelId, subscribedSince);
  }

  /** This and the next three methods take a Gateway event, and return whether they stored anything. */
  created(message: DiscordMessage, isDm: boolean): boolean {
    const { id: messageId, channel_id: channelId } = message;
    const bot = this.#owner.bot();
    if (!isCandidate(message, bot, this.#owner.allowList())) return false;
    // A resumed session can replay messages that were written before pi joined the thread.
    const subscribedSince = this.subscribedSince(channelId);
    if (
      !isDm &&
      !mentionsBot(message, bot) &&
      (subscribedSince === undefined || compareIds(messageId, subscribedSince) < 0)
    )
      return false;
    const known = this.#queue.get(keyOf({ messageId, kind: "create" }));
    if (known?.kind === "create" && editedAt(known.message) >= editedAt(message)) return false;
    if (this.#queue.get(keyOf({ messageId, kind: "delete" }))) return false;
    return this.#put({ kind: "create", channelId, messageId, message, isDm });
  }

  edited(message: DiscordMessage, isDm: boolean): boolean {
    const { id: messageId, channel_id: channelId, author } = message;
    if (author.bot || editedAt(message) === 0) return false;
    // The edit may have added a mention that its author forgot at first.
    if (!this.#mayBeKnown(channelId, messageId)) return !isDm && this.created(message, isDm);
    const create = this.#queue.get(keyOf({ messageId, kind: "create" }));
    // A queued message is replaced by its edited version. The edit is queued too, in case it is in flight just now.
    if (create) this.#put({ kind: "create", channelId, messageId, message, isDm });
    // The original may have been ignored because it addressed someone else. If it was not, the Thread sees a repeat.
    else if (this.subscribedSince(channelId) !== undefined) this.created(message, isDm);
    return this.#put({ kind: "edit", channelId, messageId, message, isDm });
  }

  deleted(channelId: string, messageId: string): boolean {
    if (!this.#mayBeKnown(channelId, messageId)) return false;
    const create = this.#queue.get(keyOf({ messageId, kind: "create" }));
    if (create && !create.isInFlight) this.#queue.delete(keyOf(create));
    return this.#put({ kind: "delete", channelId, messageId, isDm: create?.isDm ?? false });
  }

  threadDeleted(threadId: string): boolean {
    if (this.subscribedSince(threadId) === undefined) return false;
    return this.#put({ kind: "thread-delete", channelId: threadId, messageId: threadId, isDm: false });
  }

  /** Starts the deliveries that are due. Returns the next wake-up time. */
  advance(): number {
    const nextByChannel = new Map<string, QueueItem>();
    const inOrder = this.#queue
      .all()
      .sort((a, b) => compareIds(a.messageId, b.messageId) || KIND_ORDER[a.kind] - KIND_ORDER[b.kind]);
    for (const item of inOrder) if (!nextByChannel.has(item.channelId)) nextByChannel.set(item.channelId, item);
    for (const [channelId, call] of this.#calls)
      if (!nextByChannel.has(channelId) && !call.isInFlight) this.#calls.delete(channelId);
    let wakeAt = NEVER;
    for (const [channelId, item] of nextByChannel) {
      if (this.#owner.isHeld(item)) continue;
      const call = this.#calls.get(channelId) ?? new RetryingCall(this.#engine);
      this.#calls.set(channelId, call);
      const route = this.#routeOf(item);
      if (item.kind === "create" && !item.isInFlight) this.#put({ ...item, isInFlight: true });
      const at = call.run<Delivered>(
        (done) => this.#deliver(item, route, done),
        (delivered) => this.#onDelivered(item, delivered),
      );
      wakeAt = Math.min(wakeAt, at);
    }
    return wakeAt;
  }

  #onDelivered(item: QueueItem, { threadId }: Delivered): void {
    // If a later version was stored during the delivery, it stays queued.
    const current = this.#queue.get(keyOf(item));
    const version = (each: QueueItem): number => ("message" in each ? editedAt(each.message) : 0);
    if (current && version(current) === version(item)) this.#queue.delete(keyOf(item));
    if (item.kind === "thread-delete") this.#subscriptions.delete(item.channelId);
    if (item.kind !== "create" || threadId === null) return;
    this.subscribe(threadId, item.messageId);
    if (item.isDm) this.#owner.onDm(item.message.author.id);
  }

  /** A thread that was opened from a message has that message's id. */
  #routeOf({ channelId, messageId, isDm, kind }: QueueItem): Route {
    if (isDm || this.subscribedSince(channelId) !== undefined) return channelId;
    return kind !== "create" && this.subscribedSince(messageId) !== undefined ? messageId : null;
  }

  #mayBeKnown(channelId: string, messageId: string): boolean {
    return (
      (this.subscribedSince(channelId) ??
        this.subscribedSince(messageId) ??
        this.#queue.get(keyOf({ messageId, kind: "create" }))) !== undefined
    );
  }

  #put(item: QueueItem): true {
    this.#queue.put(keyOf(item), { ...this.#queue.get(keyOf(item)), ...item });
    return true;
  }
}
