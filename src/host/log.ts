/** The log of each of tiller's processes, and the file that they share. */
import { appendFileSync, mkdirSync, renameSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { type DestinationStream, type Logger, pino } from "pino";
import type * as Pretty from "pino-pretty";
import { takeLock } from "./lock.ts";

export type Log = Logger;

interface LogOptions {
  /** Each line is also appended to this file, as JSON. */
  readonly file: string;
  /** Hides the secrets in a line, before it is written anywhere. */
  readonly redact: (line: string) => string;
  readonly isFileOnly?: boolean;
}

/** The log goes to standard error: as readable lines if that is a terminal, and otherwise as JSON. */
export function createLog(name: string, level: string, options?: LogOptions): Log {
  const stderr = options?.isFileOnly ? null : openStandardError();
  const write = (line: string): void => {
    const hidden = options?.redact(line) ?? line;
    if (options) appendToLog(options.file, hidden);
    stderr?.write(hidden);
  };
  return pino({ name, level, base: {} }, { write });
}

function openStandardError(): DestinationStream {
  if (!process.stderr.isTTY) return pino.destination({ dest: 2, sync: true });
  // Only a terminal needs this library, and loading it slows each start.
  const { build } = createRequire(import.meta.url)("pino-pretty") as typeof Pretty;
  return build({ destination: 2, sync: true, singleLine: true, translateTime: "SYS:HH:MM:ss" });
}

export const LOG_FILE_LIMIT = 5 * 2 ** 20;

/** The file that holds the lines from before the last rotation. */
export function rotatedFile(file: string): string {
  return `${file}.1`;
}

/**
 * The log file. Several processes append to it, so none keeps it open, and whichever finds it full rotates it. Never
 * throws: a full disk must not end the process that wants to report it.
 */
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
