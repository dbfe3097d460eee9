/**
 * Keeps the calls of all objects in this isolate under Discord's limit for the whole bot. Objects that Cloudflare runs
 * in other isolates keep their own pace, and a 429 is obeyed in any case.
 */

/** Shares of the limit. What is left over keeps `heldFor`, which has no queue, from being needed often. */
const STEADY = 0.7;
const BURST = 0.2;
const WINDOW_MS = 1_000;

export class Pace {
  /** When the calls that were booked so far would all have gone, at the steady rate. */
  #bookedUntil = 0;
  /** A call reaches Discord at some time before its answer, so it counts until a second after that. */
  readonly #counted = new Set<{ until: number }>();

  /** Books a call, first come first served, and gives how long it must wait. */
  book(now: number, perSecond: number): number {
    const wait = this.waitAt(now);
    this.#bookedUntil = Math.max(now, this.#bookedUntil) + 1000 / (STEADY * perSecond);
    return wait;
  }

  waitAt(now: number): number {
    return Math.max(0, this.#bookedUntil - now - (1000 * BURST) / STEADY);
  }

  /** Calls can bunch up on their way. Gives how long one whose turn has come must wait before it asks again. */
  heldFor(now: number, perSecond: number): number {
    let soonest = now + WINDOW_MS;
    for (const call of this.#counted) {
      if (call.until <= now) this.#counted.delete(call);
      else soonest = Math.min(soonest, call.until);
    }
    return this.#counted.size < perSecond ? 0 : soonest - now;
  }

  /** Counts a call that leaves now. The result takes the time of its answer, which an object that dies never gives. */
  leave(now: number, timeoutMs: number): (answeredAt: number) => void {
    const call = { until: now + timeoutMs + WINDOW_MS };
    this.#counted.add(call);
    return (answeredAt) => void (call.until = answeredAt + WINDOW_MS);
  }
}

export const pace = new Pace();
