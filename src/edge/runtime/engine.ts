/** The step engine. A Durable Object handles each event as one step: decide, write one transaction, then act. */
import { Ledger, type RowStore } from "./ledger.ts";

/** What the engine needs from the platform. A Durable Object provides the real thing, and the simulation a model. */
export interface Platform {
  readonly store: RowStore;
  now(): number;
  setAlarm(at: number | null): void;
}

/** While a call is in flight, an alarm is set this far ahead. It resumes the work if the object restarts meanwhile. */
export const RESUME_AFTER_MS = 15_000;
/**
 * An alarm that is set already, and is at most this far ahead, is left to do that. It covers the alarms for the Gateway's
 * heartbeat and for the check of a worker's socket, so a call costs no row while one of those is set.
 */
export const RESUME_AT_LATEST_MS = 45_000;

/** The wake-up time of an object that has nothing to wait for. */
export const NEVER = Infinity;

export class Engine {
  readonly ledger: Ledger;
  /** The time at which the current step began. */
  now = 0;
  readonly #platform: Platform;
  readonly #advance: () => number;
  #effects: (() => void)[] = [];
  /** Undefined until the object has set or cleared the alarm since it was loaded. */
  #alarm: number | undefined;

  /** `advance` ends every step. It starts all work that has become possible, and returns the next wake-up time. */
  constructor(platform: Platform, advance: () => number) {
    this.#platform = platform;
    this.#advance = advance;
    this.ledger = new Ledger(platform.store);
  }

  /** The wake-up time to return while a call is in flight. */
  get resumeAt(): number {
    const alarm = this.#alarm ?? NEVER;
    return alarm > this.now && alarm <= this.now + RESUME_AT_LATEST_MS ? alarm : this.now + RESUME_AFTER_MS;
  }

  step<T>(decide: () => T): T {
    this.now = this.#platform.now();
    const effects: (() => void)[] = (this.#effects = []);
    const [result, dueAt] = this.ledger.transaction(() => [decide(), this.#advance()] as const);
    // An alarm drops the fraction of a millisecond, and workerd ignores one for the time of the alarm that is running.
    // Either would leave the object with work that is due, and no alarm.
    const wakeAt = Math.max(Math.ceil(dueAt), this.now + 1);
    // Setting an alarm is billed as a written row, and an early alarm is harmless, so an alarm is never moved later.
    if (this.#alarm === undefined || wakeAt < this.#alarm || (wakeAt === NEVER && this.#alarm !== NEVER)) {
      this.#alarm = wakeAt;
      this.#platform.setAlarm(wakeAt === NEVER ? null : wakeAt);
    }
    for (const effect of effects) effect();
    return result;
  }

  /** Runs `effect` after this step's rows are stored. If the step fails, it never runs. */
  afterCommit(effect: () => void): void {
    this.#effects.push(effect);
  }

  alarm(): void {
    this.#alarm = undefined;
    this.step(() => {});
  }
}
