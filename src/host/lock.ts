import { DatabaseSync } from "node:sqlite";

/** Long enough for a holder that is on its way out. */
const WAIT_MS = 4_000;

/**
 * Takes the lock, and gives the function that frees it, or null if another process holds it. SQLite's file lock
 * is the kernel's: it never expires under a long run or a sleeping laptop, and it ends with its holder.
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

/** Whether another process holds it. */
export function isLocked(file: string): boolean {
  const unlock = takeLock(file, 0);
  unlock?.();
  return unlock === null;
}
