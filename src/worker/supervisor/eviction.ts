/** Decides which threads get a session process, and which give up their process or their socket. */
import type { CloseReason } from "../session/ipc.ts";
import type { PoolLimits } from "./limits.ts";
import type { SessionState } from "./session-relay.ts";

/** Even a full pool keeps a socket for this long, because a newly attached thread is about to receive its message. */
const GRACE_MS = 5_000;

export interface EvictionCandidate {
  readonly canEvict: boolean;
  readonly lastUsed: number;
}

/** Returns the threads whose sockets to close. */
export function selectEvictions(
  pool: ReadonlyMap<string, EvictionCandidate>,
  limits: Pick<PoolLimits, "idleMs" | "size">,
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

export interface SessionCandidate {
  /** A thread is `starting` once it has been admitted, until its process has loaded. */
  readonly state: SessionState | "starting";
  /** When it entered that state. */
  readonly since: number;
}

export interface SessionPlan<Thread> {
  readonly admit: readonly Thread[];
  readonly close: readonly (readonly [Thread, CloseReason])[];
  /** These have to wait for another thread's work to end. */
  readonly atCapacity: readonly Thread[];
}

/**
 * A session that waits for a person, a timer or a background process does not count against `maxSessions`, or a few of
 * them could keep every other thread waiting for ever. They have a limit of their own, past which the oldest give way.
 */
export function planSessions<Thread extends SessionCandidate>(
  threads: readonly Thread[],
  { maxSessions, maxWaiting, maxWarm, idleMs }: Pick<PoolLimits, "maxSessions" | "maxWaiting" | "maxWarm" | "idleMs">,
  now: number,
): SessionPlan<Thread> {
  const inState = (...states: Thread["state"][]): Thread[] =>
    threads.filter(({ state }) => states.includes(state)).sort((a, b) => a.since - b.since);
  const [queued, idle, closing] = [inState("queued"), inState("idle"), inState("closing")];
  const free = maxSessions - inState("starting", "working").length - idle.length - closing.length;
  const admit = queued.slice(0, Math.max(0, free));
  const idleToClose = Math.max(queued.length - free - closing.length, idle.length - maxWarm);
  const waiting = inState("waiting", "background");
  const isOld = ({ since }: Thread): boolean => now - since >= idleMs;
  return {
    admit,
    close: [
      ...idle.filter((thread, index) => index < idleToClose || isOld(thread)).map((each) => [each, "idle"] as const),
      ...waiting.flatMap((thread, index): [Thread, CloseReason][] => {
        if (index < waiting.length - maxWaiting) return [[thread, "crowded"]];
        // Its background processes may have ended by now. If not, it refuses.
        return thread.state === "background" && isOld(thread) ? [[thread, "idle"]] : [];
      }),
    ],
    atCapacity: queued.slice(Math.max(0, free + idle.length + closing.length)),
  };
}
