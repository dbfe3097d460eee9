/** The limits of the pool and of each session process. docs/isolation.md explains them to users. */
import { totalmem } from "node:os";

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
  /** How often a pull request that a thread follows is checked. */
  readonly pullRequestPollMs: number;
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
    pullRequestPollMs: overrides.pullRequestPollMs ?? 60_000,
  };
}
