/** `tiller logs [--follow] [--lines N]` */
import { closeSync, fstatSync, openSync, readSync, statSync } from "node:fs";
import { StringDecoder } from "node:string_decoder";
import { setTimeout as sleep } from "node:timers/promises";
import { styleText } from "node:util";
import { prettyFactory } from "pino-pretty";
import { logFile } from "../host/home.ts";
import { rotatedFile } from "../host/log.ts";
import { SetupError } from "../protocol/settings.ts";
import { runOnce } from "./lifecycle.ts";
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

// Reads the log file's lines, across its rotations.

function tryOpen(file: string): number | null {
  try {
    return openSync(file, "r");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return null;
    throw error;
  }
}

export class LogReader {
  readonly #file: string;
  readonly #decoder = new StringDecoder();
  /** An open file can be read to its end even after a rotation has renamed it. */
  #descriptor: number | null;
  #position = 0;
  /** The start of a line that is still being written. */
  #partial = "";

  constructor(file: string) {
    this.#file = file;
    this.#descriptor = tryOpen(rotatedFile(file));
  }

  /** Returns the lines that were completed since the last call. The first call returns all that are kept. */
  read(): string[] {
    // The check comes before the read, so that the last lines before a rotation are not missed.
    const current = statSync(this.#file, { throwIfNoEntry: false });
    const isReplaced = current && (this.#descriptor === null || fstatSync(this.#descriptor).ino !== current.ino);
    // Someone has emptied the file, as `> FILE` and logrotate's copytruncate do.
    if (current && !isReplaced && current.size < this.#position) [this.#position, this.#partial] = [0, ""];
    let text = this.#partial + this.#readToEnd();
    if (isReplaced) {
      this.close();
      this.#descriptor = tryOpen(this.#file);
      text += this.#readToEnd();
    }
    const lines = text.split("\n");
    this.#partial = lines.pop() ?? "";
    return lines;
  }

  close(): void {
    if (this.#descriptor !== null) closeSync(this.#descriptor);
    this.#descriptor = null;
    this.#position = 0;
  }

  #readToEnd(): string {
    if (this.#descriptor === null) return "";
    const buffer = Buffer.alloc(Math.max(0, fstatSync(this.#descriptor).size - this.#position));
    const length = readSync(this.#descriptor, buffer, { position: this.#position });
    this.#position += length;
    return this.#decoder.write(buffer.subarray(0, length));
  }
}
