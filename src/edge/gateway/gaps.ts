/** Fetches what the Gateway did not bring. A channel's live messages wait until its gap is closed. */
import * as v from "valibot";
import { type DiscordMessage, messageSchema } from "../discord/message.ts";
import { compareIds, type DiscordResult, laterId, PAGE_SIZE } from "../discord/requests.ts";
import { type Engine, Errand, type Host, NEVER } from "../engine.ts";
import type { Table } from "../storage/ledger.ts";

/** A `user` gap is that of the DM with someone, until its channel has been looked up. */
interface Gap {
  readonly kind: "channel" | "dm" | "user";
  readonly id: string;
  readonly after: string;
}

const idSchema = v.object({ id: v.string() });

export class Gaps {
  readonly #engine: Engine;
  readonly #host: Host;
  readonly #onFetched: (message: DiscordMessage, isDm: boolean) => void;
  readonly #gaps: Table<Gap>;
  readonly #errand: Errand;
  #pausedUntil = 0;

  constructor(engine: Engine, host: Host, onFetched: (message: DiscordMessage, isDm: boolean) => void) {
    this.#engine = engine;
    this.#host = host;
    this.#onFetched = onFetched;
    this.#gaps = engine.ledger.table("gaps");
    this.#errand = new Errand(engine);
  }

  /** A gap that is open already keeps the earlier start. One that is being fetched is fetched once more. */
  open(gap: Gap): void {
    const known = this.#gaps.get(gap.id);
    const after = known && compareIds(known.after, gap.after) < 0 ? known.after : gap.after;
    this.#gaps.put(gap.id, { ...gap, after, kind: known?.kind === "dm" ? "dm" : gap.kind });
  }

  holds(channelId: string, isDm: boolean): boolean {
    return this.#gaps.all().some(({ kind, id }) => id === channelId || (isDm && kind === "user"));
  }

  advance(): number {
    const [gap] = this.#gaps.all();
    if (!gap) return NEVER;
    if (this.#engine.now < this.#pausedUntil) return this.#pausedUntil;
    const { kind, id, after } = gap;
    const request =
      kind === "user" ? ({ kind: "open-dm", userId: id } as const) : ({ kind: "look", channelId: id, after } as const);
    return this.#errand.run<DiscordResult>(
      (done) =>
        this.#host.callDiscord(request, (result) =>
          done(result.kind === "unsure" || result.kind === "bad-token" ? null : result),
        ),
      (result) => this.#onResult(gap, result),
    );
  }

  #onResult(gap: Gap, result: DiscordResult): void {
    if ("pauseMs" in result) this.#pausedUntil = this.#engine.now + result.pauseMs;
    if (result.kind === "limited" || this.#gaps.get(gap.id) !== gap) return;
    // A channel that is gone, or that the bot may not read, has nothing for us.
    this.#gaps.delete(gap.id);
    if (result.kind !== "ok") return;
    if (gap.kind === "user") {
      if (v.is(idSchema, result.json)) this.open({ kind: "dm", id: result.json.id, after: gap.after });
      return;
    }
    const page = v.is(v.array(idSchema), result.json) ? result.json : [];
    for (const entry of page) {
      const message = v.safeParse(messageSchema, entry);
      if (message.success) this.#onFetched(message.output, gap.kind === "dm");
    }
    if (page.length === PAGE_SIZE) this.#gaps.put(gap.id, { ...gap, after: page.map(({ id }) => id).reduce(laterId) });
  }
}
