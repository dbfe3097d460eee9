export interface PoolLimits {
  /** A session that rests this long is evicted. */
  readonly idleMs: number;
  /** Past this many, the longest resting go sooner. Busy sessions never go, however many there are. */
  readonly size: number;
}

export const POOL_LIMITS: PoolLimits = { idleMs: 30 * 60_000, size: 100 };

/** A thread that has just been attached is about to be given its message. */
const GRACE_MS = 5_000;

export interface Resident {
  readonly canEvict: boolean;
  readonly lastUsed: number;
}

export function toEvict(pool: ReadonlyMap<string, Resident>, limits: PoolLimits, now: number): string[] {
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
