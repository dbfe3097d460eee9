import { type Logger, pino } from "pino";
import { build as pretty } from "pino-pretty";

export type Log = Logger;

/** The log goes to standard error: as readable lines if that is a terminal, and otherwise as JSON. */
export function createLog(name: string, level: string): Log {
  const stream = process.stderr.isTTY
    ? pretty({ destination: 2, sync: true, singleLine: true, translateTime: "SYS:HH:MM:ss" })
    : pino.destination({ dest: 2, sync: true });
  return pino({ name, level, base: {} }, stream);
}
