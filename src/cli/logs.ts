/** `tiller logs [--follow] [--lines N]` */
import { setTimeout as sleep } from "node:timers/promises";
import { styleText } from "node:util";
import { prettyFactory } from "pino-pretty";
import { logFile } from "../host/home.ts";
import { SetupError } from "../protocol/settings.ts";
import { runOnce } from "./lifecycle.ts";
import { LogReader } from "./log-reader.ts";
import { homeFolder } from "./settings.ts";

/** The file is polled, because a watcher needs a folder that exists, and misses changes on network file systems. */
const POLL_INTERVAL_MS = 200;

export interface LogsOptions {
  readonly follow?: boolean;
  readonly lines: string;
}

export function logs({ follow = false, lines }: LogsOptions): Promise<void> {
  return runOnce(async () => {
    if (!/^(\d+|all)$/i.test(lines)) throw new SetupError("--lines takes a number, such as 200, or all.");
    // The settings are not read, so that the log can be seen even if they are what keeps tiller from starting.
    const file = logFile(homeFolder(process.env));
    const reader = new LogReader(file);
    const print = createPrinter();
    const kept = reader.read();
    if (kept.length === 0) console.error(`Nothing has been logged in ${file} yet.`);
    print(kept.slice(Math.max(0, kept.length - (Number(lines) >= 0 ? Number(lines) : Infinity))));
    if (!follow) return 0;
    for (;;) print(await sleep(POLL_INTERVAL_MS).then(() => reader.read()));
  });
}

function createPrinter(): (lines: readonly string[]) => void {
  const colorize = styleText("red", "x") !== "x";
  const format = prettyFactory({ colorize, singleLine: true, translateTime: "SYS:yyyy-mm-dd HH:MM:ss" });
  // The reader of a pipe, such as `head`, may leave early.
  process.stdout.on("error", () => process.exit(0));
  return (lines) => {
    // An extension's output is in the log, and its escape codes must not reach the terminal.
    const harmless = lines.map((line) => line.replace(/(?<!\\)((?:\\\\)*)\\(u001b(\[[\d;]*m)?|u00[01].|[rbf])/g, "$1"));
    if (lines.length > 0) process.stdout.write(harmless.map((line) => format(line)).join(""));
  };
}
