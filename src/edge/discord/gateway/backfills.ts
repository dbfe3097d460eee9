/** Fetches the messages that the Gateway missed. A channel's new messages wait until its backfill has ended. */
import * as v from "valibot";
import { type RetryingCall, RetryingCalls } from "../../runtime/calls.ts";
import type { Engine } from "../../runtime/engine.ts";
import { compareIds, laterId } from "../../runtime/ids.ts";
import type { Table } from "../../runtime/ledger.ts";
import { type DiscordMessage, messageSchema } from "../api/message.ts";
import { type DiscordClient, type DiscordResult, PAGE_SIZE } from "../api/requests.ts";
import type { QueueItem } from "./delivery-queue.ts";

const backfillSchema = v.object({
  /** `user` stands for the DM with the person `id`, until the DM's channel has been looked up. */
  kind: v.picklist(["channel", "dm", "user"]),
  id: v.string(),
  /** Messages after this id have yet to be fetched. */
  after: v.string(),
});
type Backfill = v.InferOutput<typeof backfillSchema>;

const idSchema = v.object({ id: v.string() });

/** More calls at once would only wait for the rate limiter, ahead of the threads' posts. */
const CONCURRENCY = 4;

interface BackfillsOwner {
  onFetched(message: DiscordMessage, isDm: boolean): void;
  onDmFound(channelId: string, after: string): void;
}

export class Backfills {
  readonly #engine: Engine;
  readonly #discord: DiscordClient;
  readonly #owner: BackfillsOwner;
  readonly #backfills: Table<Backfill>;
  readonly #calls: RetryingCalls;
  /** The rate limits in force, by the id of a backfill, or for "all" of them. */
  readonly #pausedUntil = new Map<string, number>();

  constructor(engine: Engine, discord: DiscordClient, owner: BackfillsOwner) {
    this.#engine = engine;
    this.#discord = discord;
    this.#owner = owner;
    this.#backfills = engine.ledger.table("backfills", backfillSchema);
    this.#calls = new RetryingCalls(engine, CONCURRENCY);
  }

  /** If the channel has a backfill already, the earlier start is kept, and a page that is in flight is fetched again. */
  start(backfill: Backfill): void {
    const known = this.#backfills.get(backfill.id);
    const after = known && compareIds(known.after, backfill.after) < 0 ? known.after : backfill.after;
    this.#backfills.put(backfill.id, { ...backfill, after, kind: known?.kind === "dm" ? "dm" : backfill.kind });
  }

  /** The backfill that may still bring older messages of the item's channel. */
  findFor(item: QueueItem): Backfill | undefined {
    const userId = item.isDm && "message" in item ? item.message.author.id : "";
    return this.#backfills.get(item.channelId) ?? this.#backfills.get(userId);
  }

  /** Gives up the backfill that holds the item if it has failed that often. Returns whether it did. */
  giveUpFor(item: QueueItem, failures: number): boolean {
    const backfill = this.findFor(item);
    if (!backfill || this.#calls.failuresOf(backfill.id) < failures) return false;
    this.#backfills.delete(backfill.id);
    return true;
  }

  /** Fetches the next page of each backfill. Returns the next wake-up time. */
  advance(): number {
    for (const [id, until] of this.#pausedUntil) if (until <= this.#engine.now) this.#pausedUntil.delete(id);
    const due = this.#backfills.all().filter(({ id }) => !this.#pausedUntil.has(id) && !this.#pausedUntil.has("all"));
    const wakeAt = this.#calls.runEach(new Map(due.map((each) => [each.id, each])), (call, each) =>
      this.#fetch(call, each),
    );
    return Math.min(wakeAt, ...this.#pausedUntil.values());
  }

  #fetch(call: RetryingCall, backfill: Backfill): number {
    const { kind, id, after } = backfill;
    const request =
      kind === "user"
        ? ({ kind: "open-dm", userId: id } as const)
        : ({ kind: "list-messages", channelId: id, after } as const);
    return call.run<DiscordResult>(
      (done) =>
        this.#discord.call(request, (result) =>
          done(result.kind === "unsure" || result.kind === "bad-token" ? null : result),
        ),
      (result) => this.#onResult(backfill, result),
    );
  }

  #onResult(backfill: Backfill, result: DiscordResult): void {
    const paused = result.kind === "limited" && result.isGlobal ? "all" : backfill.id;
    if ("pauseMs" in result) this.#pausedUntil.set(paused, this.#engine.now + result.pauseMs);
    if (result.kind === "limited" || this.#backfills.get(backfill.id) !== backfill) return;
    // A channel that is gone, or that the bot may not read, has no messages to fetch.
    this.#backfills.delete(backfill.id);
    if (result.kind !== "ok") return;
    if (backfill.kind === "user") {
      if (!v.is(idSchema, result.json)) return;
      this.start({ kind: "dm", id: result.json.id, after: backfill.after });
      return this.#owner.onDmFound(result.json.id, backfill.after);
    }
    const page = v.is(v.array(idSchema), result.json) ? result.json : [];
    for (const entry of page.toSorted((a, b) => compareIds(a.id, b.id))) {
      const message = v.safeParse(messageSchema, entry);
      if (message.success) this.#owner.onFetched(message.output, backfill.kind === "dm");
    }
    if (page.length === PAGE_SIZE)
      this.#backfills.put(backfill.id, { ...backfill, after: page.map(({ id }) => id).reduce(laterId) });
  }
}
