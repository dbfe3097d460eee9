/**
 * Keeps the calls of all objects in this isolate under Discord's global limit for the bot. Objects that Cloudflare runs
 * in other isolates have their own limiter, and a 429 is obeyed in any case.
 *
 * A call passes two gates. The first is a queue that spaces calls evenly. The second counts the calls of the last
 * second, because calls that left evenly spaced can still arrive together.
 */

/** The shares of the limit that the queue uses. The rest is headroom, so that the second gate rarely has to close. */
const STEADY = 0.7;
const BURST = 0.2;
const WINDOW_MS = 1_000;

export class RateLimiter {
  /** When all reserved calls would have left, at the steady rate. */
  #reservedUntil = 0;
  /** A call reaches Discord at some time before its response, so it counts until a second after that response. */
  readonly #recentCalls = new Set<{ until: number }>();

  #heldUntil = 0;

  /** Discord has told the whole bot to pause until then, or with 0, has taken a call again. */
  holdUntil(time: number): void {
    this.#heldUntil = time;
  }

  isCongested(now: number, perSecond: number): boolean {
    return now < this.#heldUntil || this.queueDelay(now) > 0 || this.windowDelay(now, perSecond) > 0;
  }

  /** Reserves a place in the queue, and returns how long the call must wait. */
  reserve(now: number, perSecond: number): number {
    const delay = this.queueDelay(now);
    this.#reservedUntil = Math.max(now, this.#reservedUntil) + 1000 / (STEADY * perSecond);
    return delay;
  }

  queueDelay(now: number): number {
    return Math.max(0, this.#reservedUntil - now - (1000 * BURST) / STEADY);
  }

  /** The second gate. Returns 0 if the call may leave, and otherwise how long to wait before asking again. */
  windowDelay(now: number, perSecond: number): number {
    let soonest = now + WINDOW_MS;
    for (const call of this.#recentCalls) {
      if (call.until <= now) this.#recentCalls.delete(call);
      else soonest = Math.min(soonest, call.until);
    }
    return this.#recentCalls.size < perSecond ? 0 : soonest - now;
  }

  /**
   * Counts a call that leaves now. Call the returned function when its response arrives. If the object dies first, the
   * call stops counting after its timeout.
   */
  startCall(now: number, timeoutMs: number): (respondedAt: number) => void {
    const call = { until: now + timeoutMs + WINDOW_MS };
    this.#recentCalls.add(call);
    return (respondedAt) => void (call.until = respondedAt + WINDOW_MS);
  }
}

export const rateLimiter = new RateLimiter();
