/**
 * Stores plain messages and their changes, and delivers them to their Threads: one at a time for each channel, oldest
 * first.
 */
import * as v from "valibot";
import { type Callback, type RetryingCall, RetryingCalls } from "../../runtime/calls.ts";
import { type Engine, NEVER } from "../../runtime/engine.ts";
import { compareIds, laterId } from "../../runtime/ids.ts";
import type { Table } from "../../runtime/ledger.ts";
import { timeouts } from "../../runtime/timeouts.ts";
import type { AllowList } from "../access.ts";
import { type DiscordMessage, messageSchema } from "../api/message.ts";
import { type BotIdentity, editedAt, mentionsBot } from "../api/plain-message.ts";
import { isCandidate, Pastes } from "./filter.ts";

export type Deliver = (item: QueueItem, route: Route, done: Callback<Delivered>) => void;

interface DeliveryQueueOwner {
  bot(): BotIdentity;
  allowedFor(messageId: string): AllowList;
  /** A backfill may still bring older messages of this item's channel. */
  isHeld(item: QueueItem): boolean;
  /** Tells the item's author that it waits for a backfill or for its own delivery, or that it was given up. */
  explain(item: QueueItem, why: "backfill" | "delivery" | "given-up"): void;
  /** The Gateway has just begun to forward this channel's messages. */
  onSubscribed(channelId: string, subscribedSince: string): void;
  onDm(userId: string): void;
}

const KIND_ORDER = { create: 0, edit: 1, delete: 2, "thread-delete": 3, "missed-changes": 4 } as const;
/** An item that has failed this often, which takes about three minutes, is given up if a message waits behind it. */
export const ATTEMPTS_BEFORE_GIVING_UP = 10;

function keyOf({
  messageId,
  kind,
  channelId,
}: Pick<QueueItem, "messageId" | "kind"> & { readonly channelId?: string }): string {
  return `${kind === "missed-changes" ? `${channelId}.` : ""}${messageId}:${kind}`;
}

export class DeliveryQueue {
  readonly #engine: Engine;
  readonly #owner: DeliveryQueueOwner;
  readonly #deliver: Deliver;
  /** For each of pi's threads and DMs, the id at which forwarding its messages begins. */
  readonly #subscriptions: Table<string>;
  /** A deleted thread has the id of the mention that opened it, and an edit of that must not open it again. */
  readonly #deletedThreads: Table<number>;
  readonly #queue: Table<QueueItem>;
  readonly #pastes: Pastes;
  readonly #calls: RetryingCalls;
  /** For each channel, the first message that waits, and since when. */
  readonly #waiting = new Map<string, { readonly messageId: string; readonly since: number }>();

  constructor(engine: Engine, owner: DeliveryQueueOwner, deliver: Deliver) {
    this.#engine = engine;
    this.#owner = owner;
    this.#deliver = deliver;
    this.#pastes = new Pastes(engine.ledger);
    this.#calls = new RetryingCalls(engine);
    this.#subscriptions = engine.ledger.table("subscriptions", v.string());
    this.#deletedThreads = engine.ledger.table("deleted", v.number());
    this.#queue = engine.ledger.table("queue", queueItemSchema);
  }

  subscribedSince(channelId: string): string | undefined {
    return this.#subscriptions.get(channelId);
  }

  subscribe(channelId: string, subscribedSince: string, needsBackfill: boolean = true): void {
    if (this.subscribedSince(channelId) !== undefined) return;
    this.#subscriptions.put(channelId, subscribedSince);
    if (needsBackfill) this.#owner.onSubscribed(channelId, subscribedSince);
  }

  /**
   * This and the next three methods take a Gateway event, and return whether they stored anything. `isNew` says that the
   * message was written just now, as opposed to replayed, fetched or edited.
   */
  created(message: DiscordMessage, isDm: boolean, isNew: boolean = false): boolean {
    const { id: messageId, channel_id: channelId } = message;
    const bot = this.#owner.bot();
    if (!isCandidate(message, bot, this.#owner.allowedFor(messageId), isDm) || this.#deletedThreads.get(messageId))
      return false;
    // A thread has the id of the message that it was created from.
    const starter = this.#queue.get(keyOf({ messageId: channelId, kind: "create" }));
    if (starter?.hasEmptyThread) this.#put({ ...starter, hasEmptyThread: false });
    // A resumed session can replay messages that were written before pi joined the thread.
    const subscribedSince = this.subscribedSince(channelId);
    const isForwarded = isDm || (subscribedSince !== undefined && compareIds(messageId, subscribedSince) >= 0);
    if (!isForwarded && mentionsBot(message, bot)) this.#pastes.begin(message);
    else if (!isForwarded && (subscribedSince !== undefined || !this.#pastes.tryContinue(message))) return false;
    const known = this.#queue.get(keyOf({ messageId, kind: "create" }));
    if (known?.kind === "create" && editedAt(known.message) >= editedAt(message)) return false;
    if (this.#queue.get(keyOf({ messageId, kind: "delete" }))) return false;
    return this.#put({ kind: "create", channelId, messageId, message, isDm, hasEmptyThread: isNew && !known });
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

  /** `nowId` is an id for this moment. */
  changesMissed(channelId: string, nowId: string, sinceId: string): void {
    // It must come after the messages that are queued already, whatever Discord's clock says.
    const messageId = this.#queue
      .all()
      .map((item) => item.messageId)
      .reduce(laterId, nowId);
    if (this.subscribedSince(channelId) !== undefined)
      this.#put({ kind: "missed-changes", channelId, messageId, sinceId, isDm: false });
  }

  /** The new messages that wait, oldest first. */
  waitingMessages(): QueueItem[] {
    return this.#inOrder().filter(({ kind }) => kind === "create");
  }

  /** Starts the deliveries that are due. Returns the next wake-up time. */
  advance(): number {
    const byChannel = Map.groupBy(this.#inOrder(), ({ channelId }) => channelId);
    for (const channelId of this.#waiting.keys()) if (!byChannel.has(channelId)) this.#waiting.delete(channelId);
    return this.#calls.runEach(byChannel, (call, items) =>
      Math.min(this.#deliverFirst(call, items), this.#explainDelay(items)),
    );
  }

  #inOrder(): QueueItem[] {
    return this.#queue
      .all()
      .sort((a, b) => compareIds(a.messageId, b.messageId) || KIND_ORDER[a.kind] - KIND_ORDER[b.kind]);
  }

  #deliverFirst(call: RetryingCall, [item, ...rest]: readonly QueueItem[]): number {
    if (!item) return NEVER;
    if (this.#owner.isHeld(item)) return NEVER;
    if (call.failures >= ATTEMPTS_BEFORE_GIVING_UP && !call.isInFlight && rest.some(({ kind }) => kind === "create")) {
      this.#queue.delete(keyOf(item));
      this.#owner.explain(item, "given-up");
      call.reset();
      return this.#deliverFirst(call, rest);
    }
    const route = this.#routeOf(item);
    if (item.kind === "create" && !item.isInFlight) this.#put({ ...item, isInFlight: true });
    return call.run<Delivered>(
      (done) => this.#deliver(item, route, done),
      (delivered) => this.#onDelivered(item, delivered),
    );
  }

  /** A channel gets one notice, for the first message that waits. Returns the next wake-up time. */
  #explainDelay(items: readonly QueueItem[]): number {
    const { now } = this.#engine;
    const first = items.find(({ kind }) => kind === "create");
    const item = first && this.#queue.get(keyOf(first));
    if (!item || item.isExplained) return NEVER;
    const { channelId, messageId } = item;
    const known = this.#waiting.get(channelId);
    const since = known?.messageId === messageId ? known.since : now;
    this.#waiting.set(channelId, { messageId, since });
    if (now - since < timeouts.heldNoticeMs) return since + timeouts.heldNoticeMs;
    this.#put({ ...item, isExplained: true });
    this.#owner.explain(item, this.#owner.isHeld(item) ? "backfill" : "delivery");
    return NEVER;
  }

  #onDelivered(item: QueueItem, { threadId }: Delivered): void {
    // If a later version was stored during the delivery, it stays queued.
    const current = this.#queue.get(keyOf(item));
    const version = (each: QueueItem): number => ("message" in each ? editedAt(each.message) : 0);
    if (current && version(current) === version(item)) this.#queue.delete(keyOf(item));
    if (item.kind === "thread-delete") {
      this.#subscriptions.delete(item.channelId);
      this.#deletedThreads.put(item.channelId, this.#engine.now);
    }
    if (item.kind !== "create" || threadId === null) return;
    this.subscribe(threadId, item.messageId, !(threadId === item.messageId && current?.hasEmptyThread));
    if (item.isDm) this.#owner.onDm(item.message.author.id);
  }

  /** A thread that was opened from a message has that message's id. */
  #routeOf({ channelId, messageId, isDm, kind }: QueueItem): Route {
    if (isDm || this.subscribedSince(channelId) !== undefined) return channelId;
    const pastedInto = this.#pastes.threadOf(messageId);
    if (pastedInto !== undefined) return pastedInto;
    return kind !== "create" && this.subscribedSince(messageId) !== undefined ? messageId : null;
  }

  #mayBeKnown(channelId: string, messageId: string): boolean {
    return (
      (this.subscribedSince(channelId) ??
        this.subscribedSince(messageId) ??
        this.#pastes.threadOf(messageId) ??
        this.#queue.get(keyOf({ messageId, kind: "create" }))) !== undefined
    );
  }

  #put(item: QueueItem): true {
    this.#queue.put(keyOf(item), { ...this.#queue.get(keyOf(item)), ...item });
    return true;
  }
}

const common = {
  channelId: v.string(),
  /** For a deleted thread, this is the thread's id. For missed changes, it is an id for the time of the new session. */
  messageId: v.string(),
  isDm: v.boolean(),
  /**
   * Delivery of this new message has started. It stays queued until the Thread confirms it, even if its author deletes it.
   * Otherwise the deletion could overtake it, or could not be routed to the thread that a mention opens.
   */
  isInFlight: v.optional(v.literal(true)),
  /** No message for pi has arrived in a thread that was created from this one, so such a thread needs no backfill. */
  hasEmptyThread: v.optional(v.boolean()),
  /** Its author has been told why it is held. */
  isExplained: v.optional(v.literal(true)),
};

/** What the Gateway stores about an event until the Thread has received it. */
export const queueItemSchema = v.variant("kind", [
  v.object({ ...common, kind: v.picklist(["create", "edit"]), message: messageSchema }),
  v.object({ ...common, kind: v.picklist(["delete", "thread-delete"]) }),
  // A session was lost, so the Thread must fetch its messages from `sinceId` on again.
  v.object({ ...common, kind: v.literal("missed-changes"), sinceId: v.string() }),
]);
export type QueueItem = v.InferOutput<typeof queueItemSchema>;

/** The id of the Thread that an item goes to. It is null for a mention in a channel that has no subscription. */
export type Route = string | null;

export interface Delivered {
  /** The id of the Thread that received the item, or null if none did. */
  readonly threadId: string | null;
}
