import { createRequire } from "node:module";
import { type DestinationStream, type Logger, pino } from "pino";
import type * as Pretty from "pino-pretty";
import { appendToLog } from "./log-file.ts";

export type Log = Logger;

export interface LogOptions {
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
