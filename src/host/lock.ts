import { DatabaseSync } from "node:sqlite";

/** Long enough for a process that holds the lock and is just exiting. */
const WAIT_MS = 4_000;

/**
 * Takes the lock and returns the function that releases it, or null if another process holds it. SQLite uses the
 * kernel's file lock, which never expires during a long run or while a laptop sleeps, and ends when its holder dies.
 */
export function takeLock(file: string, waitMs: number = WAIT_MS): (() => void) | null {
  const database = new DatabaseSync(file, { timeout: waitMs });
  try {
    database.exec("BEGIN EXCLUSIVE");
    return () => database[Symbol.dispose]();
  } catch {
    database.close();
    return null;
  }
}

/** Whether another process holds the lock. */
export function isLocked(file: string): boolean {
  const unlock = takeLock(file, 0);
  unlock?.();
  return unlock === null;
}
