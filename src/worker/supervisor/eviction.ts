/**
 * The limits of the pool and of each session process, and which threads get a process or give one up under them.
 * docs/reference/isolation.md explains the limits to users.
 */
import { totalmem } from "node:os";
import type { CloseReason } from "../session/ipc.ts";
import type { SessionState } from "./session-relay.ts";

/** Even a full pool keeps a socket for this long, because a newly attached thread is about to receive its message. */
const GRACE_MS = 5_000;

interface EvictionCandidate {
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

interface SessionPlan<Thread> {
  readonly admit: readonly Thread[];
  readonly close: readonly (readonly [Thread, CloseReason])[];
  /** These have to wait for another thread's work to end. */
  readonly atCapacity: readonly Thread[];
}

/**
 * A session that waits for a person, a timer or a background process does not count against `maxSessions`, or a few of
 * them could keep every other thread waiting for ever. They have a limit of their own, beyond which the oldest are closed.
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

const MIB = 1024 * 1024;
/** The share of the machine's memory for each session: its process takes under half, and its commands need the rest. */
const MEMORY_PER_SESSION = 256 * MIB;

export interface PoolLimits {
  /** A process or a socket that has been idle for this long is closed. */
  readonly idleMs: number;
  /** Beyond this many attached threads, the sockets that have been idle longest are closed early. */
  readonly size: number;
  /** How many sessions may have a process, apart from those that `maxWaiting` counts. */
  readonly maxSessions: number;
  /** How many sessions may be waiting for a person, a timer or a background process. */
  readonly maxWaiting: number;
  /** How many idle sessions keep their process. */
  readonly maxWarm: number;
  /** A session process that holds more bytes than this is killed. */
  readonly memoryBytes: number;
  /** The thread is warned when its process has not responded for the first time, and it is killed at the second. */
  readonly hangWarningMs: number;
  readonly hangMs: number;
}

export function poolLimits(overrides: { readonly [Key in keyof PoolLimits]?: number | undefined } = {}): PoolLimits {
  // In a container, the machine's memory is that of the container.
  const memory = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  const maxSessions = overrides.maxSessions ?? Math.max(2, Math.floor(memory / MEMORY_PER_SESSION));
  return {
    idleMs: overrides.idleMs ?? 30 * 60_000,
    size: overrides.size ?? 100,
    maxSessions,
    maxWaiting: overrides.maxWaiting ?? Math.max(10, Math.floor(maxSessions / 2)),
    maxWarm: overrides.maxWarm ?? 4,
    memoryBytes: overrides.memoryBytes ?? Math.min(3072 * MIB, memory / 2),
    hangWarningMs: overrides.hangWarningMs ?? 20_000,
    hangMs: overrides.hangMs ?? 10 * 60_000,
  };
}
