/**
 * Keeps the calls of all objects in this isolate under Discord's limit for the whole bot. Objects that Cloudflare runs
 * in other isolates keep their own pace, and a 429 is obeyed in any case.
 */

/** Shares of the limit. What is left over allows for calls that bunch up on their way. */
const STEADY = 0.7;
const BURST = 0.2;

export class Pace {
  /** When the calls that were booked so far would all have gone, at the steady rate. */
  #bookedUntil = 0;

  /** Books a call, first come first served, and gives how long it must wait. */
  book(now: number, perSecond: number): number {
    const wait = this.waitAt(now);
    this.#bookedUntil = Math.max(now, this.#bookedUntil) + 1000 / (STEADY * perSecond);
    return wait;
  }

  waitAt(now: number): number {
    return Math.max(0, this.#bookedUntil - now - (1000 * BURST) / STEADY);
  }
}

export const pace = new Pace();
