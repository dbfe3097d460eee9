/**
 * The terminal hand-off, by which `tiller open` takes a session over from the worker. It uses three files:
 *
 * - THREAD.lock is held by `tiller open` for as long as it runs. The worker does not open the session meanwhile.
 * - THREAD.asked is created by `tiller open`, and removed by the worker when it has closed the session.
 * - THREAD.out is created last. It tells the worker, which watches the folder, that there is a hand-off.
 */
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Home } from "./home.ts";
import { isLocked, takeLock } from "./lock.ts";

const POLL_INTERVAL_MS = 100;
const POLLS_BEFORE_NOTICE = 10;

function filesOf({ handoffs }: Home, threadId: string): { lock: string; asked: string; out: string } {
  const path = (extension: string): string => join(handoffs, `${threadId}.${extension}`);
  return { lock: path("lock"), asked: path("asked"), out: path("out") };
}

/**
 * Waits until the worker has closed the session, and calls `onWait` if that takes more than a second. Returns the
 * function that ends the hand-off, or null if another terminal has the session.
 */
export async function requestHandoff(home: Home, threadId: string, onWait: () => void): Promise<(() => void) | null> {
  const { lock, asked, out } = filesOf(home, threadId);
  mkdirSync(home.handoffs, { recursive: true });
  const unlock = takeLock(lock, 1_000);
  if (!unlock) return null;
  for (const file of [asked, out]) writeFileSync(file, "");
  // If no worker is running there is nothing to wait for: one that starts later sees these files before it opens a
  // session.
  for (let polls = 0; existsSync(asked) && isLocked(home.workerLock); polls++) {
    if (polls === POLLS_BEFORE_NOTICE) onWait();
    await sleep(POLL_INTERVAL_MS);
  }
  return unlock;
}

/**
 * Returns the ids of the threads with a requested or granted hand-off, and removes the files of those that have ended.
 */
export function activeHandoffs(home: Home): string[] {
  return readdirSync(home.handoffs)
    .flatMap((name) => /^(\d+)\.out$/.exec(name)?.[1] ?? [])
    .filter((threadId) => {
      const { lock, asked, out } = filesOf(home, threadId);
      // The lock is held during the removal, so that the files of the next `tiller open` cannot be removed by mistake.
      const unlock = takeLock(lock, 0);
      if (!unlock) return true;
      for (const file of [asked, out]) rmSync(file, { force: true });
      unlock();
      return false;
    });
}

export function grantHandoff(home: Home, threadId: string): void {
  rmSync(filesOf(home, threadId).asked, { force: true });
}
