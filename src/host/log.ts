import { type Logger, pino } from "pino";
import { build as pretty } from "pino-pretty";

export type Log = Logger;

/** On standard error: readable on a terminal, JSON elsewhere. */
export function createLog(part: string, level: string): Log {
  const stream = process.stderr.isTTY
    ? pretty({ destination: 2, sync: true, singleLine: true, translateTime: "SYS:HH:MM:ss" })
    : pino.destination({ dest: 2, sync: true });
  return pino({ name: part, level, base: {} }, stream);
}
