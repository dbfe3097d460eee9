/** Fetches the messages that the Gateway missed. A channel's new messages wait until its backfill has ended. */
import * as v from "valibot";
import { type DiscordMessage, messageSchema } from "../api/message.ts";
import { type DiscordClient, type DiscordResult, PAGE_SIZE } from "../api/requests.ts";
import { type Engine, NEVER } from "../../runtime/engine.ts";
import type { Table } from "../../runtime/ledger.ts";
import { compareIds, laterId } from "../../runtime/ids.ts";
import { RetryingCall } from "../../runtime/retrying-call.ts";

const backfillSchema = v.object({
  /** `user` stands for the DM with the person `id`, until the DM's channel has been looked up. */
  kind: v.picklist(["channel", "dm", "user"]),
  id: v.string(),
  /** Messages after this id have yet to be fetched. */
  after: v.string(),
});
type Backfill = v.InferOutput<typeof backfillSchema>;

const idSchema = v.object({ id: v.string() });

export class Backfills {
  readonly #engine: Engine;
  readonly #discord: DiscordClient;
  readonly #onFetched: (message: DiscordMessage, isDm: boolean) => void;
  readonly #backfills: Table<Backfill>;
  readonly #call: RetryingCall;
  #pausedUntil = 0;

  constructor(engine: Engine, discord: DiscordClient, onFetched: (message: DiscordMessage, isDm: boolean) => void) {
    this.#engine = engine;
    this.#discord = discord;
    this.#onFetched = onFetched;
    this.#backfills = engine.ledger.table("backfills", backfillSchema);
    this.#call = new RetryingCall(engine);
  }

  /** If the channel has a backfill already, the earlier start is kept, and a page that is in flight is fetched again. */
  start(backfill: Backfill): void {
    const known = this.#backfills.get(backfill.id);
    const after = known && compareIds(known.after, backfill.after) < 0 ? known.after : backfill.after;
    this.#backfills.put(backfill.id, { ...backfill, after, kind: known?.kind === "dm" ? "dm" : backfill.kind });
  }

  /** Any DM could be the one that a `user` backfill stands for. */
  isPending(channelId: string, isDm: boolean): boolean {
    return this.#backfills.all().some(({ kind, id }) => id === channelId || (isDm && kind === "user"));
  }

  /** Fetches the next page. Returns the next wake-up time. */
  advance(): number {
    const [backfill] = this.#backfills.all();
    if (!backfill) return NEVER;
    if (this.#engine.now < this.#pausedUntil) return this.#pausedUntil;
    const { kind, id, after } = backfill;
    const request =
      kind === "user"
        ? ({ kind: "open-dm", userId: id } as const)
        : ({ kind: "list-messages", channelId: id, after } as const);
    return this.#call.run<DiscordResult>(
      (done) =>
        this.#discord.call(request, (result) =>
          done(result.kind === "unsure" || result.kind === "bad-token" ? null : result),
        ),
      (result) => this.#onResult(backfill, result),
    );
  }

  #onResult(backfill: Backfill, result: DiscordResult): void {
    if ("pauseMs" in result) this.#pausedUntil = this.#engine.now + result.pauseMs;
    if (result.kind === "limited" || this.#backfills.get(backfill.id) !== backfill) return;
    // A channel that is gone, or that the bot may not read, has no messages to fetch.
    this.#backfills.delete(backfill.id);
    if (result.kind !== "ok") return;
    if (backfill.kind === "user") {
      if (v.is(idSchema, result.json)) this.start({ kind: "dm", id: result.json.id, after: backfill.after });
      return;
    }
    const page = v.is(v.array(idSchema), result.json) ? result.json : [];
    for (const entry of page) {
      const message = v.safeParse(messageSchema, entry);
      if (message.success) this.#onFetched(message.output, backfill.kind === "dm");
    }
    if (page.length === PAGE_SIZE)
      this.#backfills.put(backfill.id, { ...backfill, after: page.map(({ id }) => id).reduce(laterId) });
  }
}
