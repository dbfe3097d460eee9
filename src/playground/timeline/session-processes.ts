/** Turns a thread's busy flags off when the process that reported them has died, which it cannot report itself. */
import { isRunning } from "../../host/processes.ts";
import type { Timeline } from "./timeline.ts";

const CHECK_MS = 200;
const IDLE = { session: false, agent: false };

export interface FlagsReport {
  readonly threadId: string;
  readonly pid: number;
  readonly session: boolean;
  readonly agent: boolean;
  readonly at: number;
}

export class SessionProcesses {
  readonly #timeline: Timeline;
  /** The process of each thread that has a flag on. */
  readonly #busyPids = new Map<string, number>();

  constructor(timeline: Timeline) {
    this.#timeline = timeline;
    // The processes are the worker's children, so this process gets no event when one exits.
    setInterval(() => this.#check(), CHECK_MS).unref();
  }

  onReport({ threadId, pid, at, ...flags }: FlagsReport): void {
    if ((this.#busyPids.get(threadId) ?? pid) !== pid) this.#timeline.flags(threadId, IDLE, at);
    if (flags.session || flags.agent) this.#busyPids.set(threadId, pid);
    else this.#busyPids.delete(threadId);
    this.#timeline.flags(threadId, flags, at);
  }

  #check(): void {
    for (const [threadId, pid] of this.#busyPids)
      if (!isRunning(pid)) this.onReport({ threadId, pid, at: Date.now(), ...IDLE });
  }
}
