/** How long the outbox must not call Discord: for a rate limit, or because the bot token was refused. */
import * as v from "valibot";
import { Engine } from "../../runtime/engine.ts";
import type { Cell } from "../../runtime/ledger.ts";
import type { DiscordResult } from "../api/requests.ts";
import type { OutboxProblem } from "../render/problems.ts";

/** Discord bans an address after many 401s, so a refused token is tried only this often, or when someone acts. */
const BAD_TOKEN_PAUSE_MS = 60 * 60_000;

/** The calls in one bucket share a rate limit. */
export type Bucket = "create" | "edit" | "reply" | "react";

/** Until when one lane must not use each bucket, all buckets, or the bot token. */
export type Pauses = Readonly<Partial<Record<Bucket | "all" | "token", number>>>;

export function pausedUntil(bucket: Bucket, pauses: Pauses): number {
  // An interaction's response is edited with its own token, not the bot's.
  return Math.max(pauses[bucket] ?? 0, pauses.all ?? 0, bucket === "reply" ? 0 : (pauses.token ?? 0));
}

const stateSchema = v.object({
  /** Until when each bucket, by its lane's name and its own, or "all" of them, must not be used. */
  pauses: v.optional(v.record(v.string(), v.number()), {}),
  /** 0 unless Discord refused the token at the last call. */
  badTokenUntil: v.optional(v.number(), 0),
});

export class PauseState {
  readonly #engine: Engine;
  readonly #state: Cell<v.InferOutput<typeof stateSchema>>;

  constructor(engine: Engine) {
    this.#engine = engine;
    this.#state = engine.ledger.cell("outbox", stateSchema);
  }

  get problem(): Extract<OutboxProblem, "badToken" | "rateLimited"> | null {
    const { badTokenUntil, pauses } = this.#state.value;
    if (badTokenUntil > 0) return "badToken";
    return (pauses.all ?? 0) > this.#engine.now ? "rateLimited" : null;
  }

  of(lane: string): Pauses {
    const { pauses, badTokenUntil } = this.#state.value;
    const own = Object.entries(pauses).filter(([name]) => name.startsWith(lane));
    return {
      ...Object.fromEntries(own.map(([name, until]) => [name.slice(lane.length), until])),
      all: pauses.all ?? 0,
      token: badTokenUntil,
    };
  }

  /** Begins or ends the pauses that the result of a call asks for. */
  onResult(lane: string, bucket: Bucket, result: DiscordResult): void {
    const { now } = this.#engine;
    if (result.kind === "bad-token" && bucket !== "reply")
      this.#state.update({ badTokenUntil: now + BAD_TOKEN_PAUSE_MS });
    if (result.kind === "ok" && bucket !== "reply" && this.#state.value.badTokenUntil > 0)
      this.#state.update({ badTokenUntil: 0 });
    if ((result.kind !== "ok" && result.kind !== "limited") || result.pauseMs <= 0) return;
    const paused = result.kind === "limited" && result.isGlobal ? "all" : lane + bucket;
    const current = Object.entries(this.#state.value.pauses).filter(([, until]) => until > now);
    this.#state.update({ pauses: { ...Object.fromEntries(current), [paused]: now + result.pauseMs } });
  }

  endTokenPause(): void {
    if (this.#state.value.badTokenUntil > this.#engine.now) this.#state.update({ badTokenUntil: this.#engine.now });
  }
}
