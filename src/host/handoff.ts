/**
 * How `tiller open` borrows a session from the worker. The borrower holds THREAD.lock, which ends with it, and then
 * writes THREAD.asked and THREAD.out. The worker removes the first once it has let go, and stays away until the lock is free.
 */
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import type { Home } from "./home.ts";
import { isLocked, takeLock } from "./lock.ts";

const LOOK_EVERY_MS = 100;

function filesOf({ handoffs: loans }: Home, threadId: string): { lock: string; asked: string; out: string } {
  const named = (ending: string): string => join(loans, `${threadId}.${ending}`);
  return { lock: named("lock"), asked: named("asked"), out: named("out") };
}

/** Gives the function that ends the loan, or null if another terminal has the session. */
export async function requestHandoff(home: Home, threadId: string, onWait: () => void): Promise<(() => void) | null> {
  const { lock, asked, out } = filesOf(home, threadId);
  mkdirSync(home.handoffs, { recursive: true });
  const unlock = takeLock(lock, 1_000);
  if (!unlock) return null;
  for (const file of [asked, out]) writeFileSync(file, "");
  // A worker that starts from here on finds the loan before it opens anything.
  for (let looks = 0; existsSync(asked) && isLocked(home.workerLock); looks++) {
    if (looks === 10) onWait();
    await pause(LOOK_EVERY_MS);
  }
  return unlock;
}

/** The threads that are borrowed or asked for. What a borrower left behind is cleared away. */
export function activeHandoffs(home: Home): string[] {
  return readdirSync(home.handoffs)
    .flatMap((name) => /^(\d+)\.out$/.exec(name)?.[1] ?? [])
    .filter((threadId) => {
      const { lock, asked, out } = filesOf(home, threadId);
      // Held while clearing, so that the next borrower's files are not the ones removed.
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
