/** Decides which sessions the pool closes to free memory. An evicted session is opened again from its file. */

export interface PoolLimits {
  /** A session that has been idle for this long is evicted. */
  readonly idleMs: number;
  /** Beyond this many sessions, those that have been idle longest are evicted early. Busy ones are never evicted. */
  readonly size: number;
}

export const POOL_LIMITS: PoolLimits = { idleMs: 30 * 60_000, size: 100 };

/** Even a full pool keeps a session for this long, because a newly attached thread is about to receive its message. */
const GRACE_MS = 5_000;

export interface EvictionCandidate {
  readonly canEvict: boolean;
  readonly lastUsed: number;
}

export function selectEvictions(
  pool: ReadonlyMap<string, EvictionCandidate>,
  limits: PoolLimits,
  now: number,
): string[] {
  const excess = pool.size - limits.size;
  return [...pool]
    .filter(([, { canEvict }]) => canEvict)
    .sort(([, a], [, b]) => a.lastUsed - b.lastUsed)
    .filter(
      ([, { lastUsed }], index) =>
        now - lastUsed >= (index < excess ? Math.min(GRACE_MS, limits.idleMs) : limits.idleMs),
    )
    .map(([threadId]) => threadId);
}
