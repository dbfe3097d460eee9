/** Reads the log file's lines, across its rotations. */
import { closeSync, fstatSync, openSync, readSync, statSync } from "node:fs";
import { StringDecoder } from "node:string_decoder";
import { rotatedFile } from "../host/log-file.ts";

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
