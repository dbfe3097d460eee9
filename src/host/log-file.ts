/** The log file. Several processes append to it, so none keeps it open, and whichever finds it full rotates it. */
import { appendFileSync, mkdirSync, renameSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { takeLock } from "./lock.ts";

export const LOG_FILE_LIMIT = 5 * 2 ** 20;

/** The file that holds the lines from before the last rotation. */
export function rotatedFile(file: string): string {
  return `${file}.1`;
}

/** Never throws: a full disk must not end the process that wants to report it. */
export function appendToLog(file: string, line: string, limit: number = LOG_FILE_LIMIT): void {
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    rotateIfFull(file, limit);
    appendFileSync(file, line, { mode: 0o600 });
  } catch {
    // The line still reaches standard error.
  }
}

function rotateIfFull(file: string, limit: number): void {
  const isFull = (): boolean => (statSync(file, { throwIfNoEntry: false })?.size ?? 0) >= limit;
  const unlock = isFull() && takeLock(`${file}.lock`, 0);
  if (!unlock) return;
  try {
    // Another process may have rotated it just now, and a second rotation would discard the full file.
    if (isFull()) renameSync(file, rotatedFile(file));
  } finally {
    unlock();
  }
}
