/** What the parts of one run of the live check share, and how they wait. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Home } from "../../host/home.ts";
import type { FoundApplication } from "../../protocol/application.ts";
import type { EdgeClient } from "../edge-client.ts";
import type { Findings } from "./assumptions.ts";
import type { Relay } from "./relay.ts";

/** The limit for what needs neither the model nor a person. */
const SHORT_WAIT_MS = 15_000;
const LONGEST_POLL_MS = 1_500;

export interface LiveRun {
  readonly home: Home;
  readonly edge: EdgeClient;
  readonly relay: Relay;
  readonly findings: Findings;
  readonly application: FoundApplication;
  readonly fileOrigins: readonly string[];
  /** How long to wait for the model, and then for the person. */
  readonly timeoutMs: number;
  /** Aborts at Ctrl-C. */
  readonly interruption: AbortSignal;
}

export function shortWaitMs({ timeoutMs }: LiveRun): number {
  return Math.min(timeoutMs, SHORT_WAIT_MS);
}

/**
 * Reads until `isDone`, the time limit or Ctrl-C, and returns the last value. A failed read throws only if it is the
 * last one, so an edge that restarts meanwhile is waited for.
 */
export async function poll<T>(
  { interruption }: LiveRun,
  limitMs: number,
  read: () => Promise<T>,
  isDone: (value: T) => boolean,
): Promise<T> {
  const deadline = Date.now() + limitMs;
  for (let delay = 100; ; delay = Math.min(delay * 1.5, LONGEST_POLL_MS)) {
    const isLast = Date.now() >= deadline || interruption.aborted;
    try {
      const value = await read();
      if (isLast || isDone(value)) return value;
    } catch (error) {
      if (isLast) throw error;
    }
    await sleep(delay, undefined, { signal: interruption }).catch(() => {});
  }
}

/** Progress goes to standard error, because it has links that do not belong in the report. */
export function printProgress(text: string): void {
  console.error(text);
}
