/** Simulates Discord's rate limit buckets and their response headers. */

export interface RateLimits {
  /** The limit for each combination of route and channel. */
  readonly route: { readonly calls: number; readonly windowMs: number };
  /** The limit for all of the bot's calls together. Interaction routes are exempt. */
  readonly global: { readonly calls: number; readonly windowMs: number };
  /** The limit for renaming one thread, if it is not Discord's. */
  readonly rename?: { readonly calls: number; readonly windowMs: number };
}

export const REAL_LIMITS: RateLimits = { route: { calls: 5, windowMs: 5_000 }, global: { calls: 50, windowMs: 1_000 } };

const RENAME_LIMIT = { calls: 2, windowMs: 10 * 60_000 };

export function isInteractionRoute(path: string): boolean {
  return /^\/(webhooks|interactions)\//.test(path);
}

export class Buckets {
  /** How many calls were answered with a 429. */
  refused = 0;
  limits: RateLimits;
  readonly #buckets = new Map<string, { used: number; readonly resetAt: number }>();

  constructor(limits: RateLimits) {
    this.limits = limits;
  }

  /** Counts a call. Returns the rate limit headers if it is allowed, and otherwise the 429 response. */
  admit(method: string, path: string): Record<string, string> | Response {
    if (!isInteractionRoute(path)) {
      const { remaining, resetAfter } = this.#take("global", this.limits.global);
      if (remaining < 0) return this.#tooManyRequests(resetAfter, true, { "x-ratelimit-global": "true" });
    }
    const bucket = `${method} ${path.replace(/\/messages\/\d+/, "/messages/:id").replace(/\/reactions\/.*/, "/reactions")}`;
    if (/^PATCH \/channels\/\d+$/.test(bucket)) {
      // Discord's headers do not announce this limit, so only a 429 shows it.
      const { remaining, resetAfter } = this.#take(`rename ${path}`, this.limits.rename ?? RENAME_LIMIT);
      if (remaining < 0) return this.#tooManyRequests(resetAfter, false, {});
    }
    const { remaining, resetAfter } = this.#take(bucket, this.limits.route);
    const headers = {
      "x-ratelimit-limit": String(this.limits.route.calls),
      "x-ratelimit-remaining": String(Math.max(0, remaining)),
      "x-ratelimit-reset-after": resetAfter.toFixed(3),
      "x-ratelimit-reset": (Date.now() / 1000 + resetAfter).toFixed(3),
      "x-ratelimit-bucket": Buffer.from(bucket.replace(/\/(\d+|[\w-]{30,})/g, "")).toString("hex"),
    };
    return remaining < 0 ? this.#tooManyRequests(resetAfter, false, headers) : headers;
  }

  #take(key: string, { calls, windowMs }: RateLimits["route"]): { remaining: number; resetAfter: number } {
    const now = Date.now();
    let bucket = this.#buckets.get(key);
    if (!bucket || bucket.resetAt <= now) this.#buckets.set(key, (bucket = { used: 0, resetAt: now + windowMs }));
    bucket.used++;
    return { remaining: calls - bucket.used, resetAfter: (bucket.resetAt - now) / 1000 };
  }

  #tooManyRequests(resetAfter: number, global: boolean, headers: Record<string, string>): Response {
    this.refused++;
    return Response.json(
      { message: "You are being rate limited.", retry_after: resetAfter, global },
      { status: 429, headers: { ...headers, "retry-after": String(Math.ceil(resetAfter)) } },
    );
  }
}
