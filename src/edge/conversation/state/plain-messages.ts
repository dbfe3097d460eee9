/** The plain messages that the Thread has received. The Gateway may deliver each of them, and each edit, twice. */
import * as v from "valibot";
import type { Ledger, Table } from "../../runtime/ledger.ts";
import { RecordPart } from "./record.ts";
import { compareIds, laterId } from "../../runtime/ids.ts";

/** Repeats are recognised by id among this many messages. A message older than all of them is a repeat too. */
const KEPT = 200;
const FETCHED_AGAIN = 50;

/** The `editedAt` of a deleted message, which no later edit can exceed. */
export const DELETED_AT = Number.MAX_SAFE_INTEGER;

const entrySchema = v.object({
  id: v.string(),
  editedAt: v.number(),
  authorId: v.string(),
  wasRead: v.boolean(),
  channelId: v.optional(v.string()),
});
type Entry = v.InferOutput<typeof entrySchema>;

const schema = v.object({
  /** The Gateway forwards this thread's plain messages after the id `since`, once it has confirmed that. */
  subscription: v.nullish(v.object({ since: v.string(), isConfirmed: v.boolean() }), null),
  /** The highest id that was removed from the table. */
  prunedUpTo: v.optional(v.string(), "0"),
  /** The messages to fetch again, because the Gateway may have missed a change to them. */
  toFetch: v.optional(v.array(v.string()), []),
  /** The latest Stop or `/clear`, with the id of its interaction, which sorts among the ids of messages. */
  lastStop: v.optional(v.object({ id: v.string(), why: v.picklist(["stop", "clear"]) })),
  /** When the last one arrived. */
  lastPlainAt: v.optional(v.number(), 0),
});

export class PlainMessagesState extends RecordPart<v.InferOutput<typeof schema>> {
  readonly #entries: Table<Entry>;

  constructor(ledger: Ledger) {
    super(ledger, schema);
    this.#entries = ledger.table("plain-messages", entrySchema);
  }

  get(id: string): Entry | undefined {
    return this.#entries.get(id);
  }

  wasPruned(id: string): boolean {
    return compareIds(id, this.value.prunedUpTo) <= 0;
  }

  /** Adds an entry, and removes the oldest ones whose messages have left the inbox. */
  add(entry: Omit<Entry, "wasRead">, now: number, isInInbox: (id: string) => boolean): void {
    this.#entries.put(entry.id, { ...entry, wasRead: false });
    this.update({ lastPlainAt: now });
    const all = this.#entries.all();
    if (all.length <= KEPT) return;
    for (const { id } of all.sort((a, b) => compareIds(b.id, a.id)).slice(KEPT)) if (!isInInbox(id)) this.#prune(id);
  }

  amend(id: string, patch: Partial<Pick<Entry, "editedAt" | "wasRead">>): void {
    const entry = this.#entries.get(id);
    if (entry) this.#entries.put(id, { ...entry, ...patch });
  }

  /** Marks the latest messages from that id on, and all that are in the inbox. */
  markForFetching(sinceId: string, isInInbox: (id: string) => boolean): void {
    const ids = this.#entries.all().flatMap(({ id, editedAt }) => (editedAt === DELETED_AT ? [] : id));
    const recent = ids
      .filter((id) => compareIds(id, sinceId) >= 0)
      .sort(compareIds)
      .slice(-FETCHED_AGAIN);
    const toFetch = [...new Set([...ids.filter(isInInbox), ...recent, ...this.value.toFetch])];
    if (toFetch.length > 0) this.update({ toFetch });
  }

  recordStop(id: string, why: "stop" | "clear"): void {
    if (compareIds(id, this.value.lastStop?.id ?? "0") > 0) this.update({ lastStop: { id, why } });
  }

  /** An interaction travels apart from plain messages, so a Stop can arrive before a message that was written earlier. */
  stopAfter(messageId: string): "stop" | "clear" | null {
    const { lastStop } = this.value;
    return lastStop && compareIds(lastStop.id, messageId) > 0 ? lastStop.why : null;
  }

  markFetched(id: string): void {
    this.update({ toFetch: this.value.toFetch.filter((each) => each !== id) });
  }

  pruneAll(): void {
    for (const { id } of this.#entries.all()) this.#prune(id);
  }

  /** Does nothing if there is a subscription already. */
  subscribe(since: string): void {
    if (!this.value.subscription) this.update({ subscription: { since, isConfirmed: false } });
  }

  confirmSubscription(since: string): void {
    this.update({ subscription: { since, isConfirmed: true } });
  }

  cancelSubscription(): void {
    this.update({ subscription: null });
  }

  #prune(id: string): void {
    this.#entries.delete(id);
    this.update({ prunedUpTo: laterId(id, this.value.prunedUpTo) });
  }
}
