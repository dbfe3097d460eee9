/**
 * The files in which pi saves output that is too long for the model, such as that of a command or an MCP tool. They are
 * kept with the thread's other files, where its sandbox can read them, and are limited in size and number.
 */
import { randomBytes } from "node:crypto";
import { closeSync, mkdirSync, openSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isOutputFile } from "../../host/disk-usage.ts";
import { entriesOf, inspect, realPath } from "../../host/paths.ts";
import { describeError, describeSize } from "../../protocol/text.ts";

interface OutputLimits {
  /** A file keeps this much of the output's start, and as much of its end. */
  readonly partBytes: number;
  /** A new file takes the place of the oldest ones beyond these. */
  readonly threadBytes: number;
  readonly threadFiles: number;
}

const LIMITS: OutputLimits = { partBytes: 5 * 2 ** 20, threadBytes: 100 * 2 ** 20, threadFiles: 100 };

type OutputResult =
  { readonly kind: "saved"; readonly path: string } | { readonly kind: "failed"; readonly error: string };

/** What pi expects of a file that it streams output to. None of its methods throws. */
interface OutputStream {
  readonly result: OutputResult;
  write(data: string | Uint8Array): void;
  close(): Promise<OutputResult>;
}

export interface OutputFiles {
  /** `extension` includes the dot. */
  readonly createPath: (prefix: string, extension: string) => string;
  readonly createStream: (prefix: string, extension: string) => OutputStream;
}

export function outputFilesIn(folder: string, limits: OutputLimits = LIMITS): OutputFiles {
  const createPath: OutputFiles["createPath"] = (prefix, extension) => {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    makeRoom(folder, limits);
    return join(realPath(folder), `${prefix}-${randomBytes(8).toString("hex")}${extension}`);
  };
  return {
    createPath,
    createStream: (prefix, extension) => new BoundedFile(() => createPath(prefix, extension), limits.partBytes),
  };
}

/** The files that are being written. pi reads each one again when its command ends. */
const openPaths = new Set<string>();

function makeRoom(folder: string, { partBytes, threadBytes, threadFiles }: OutputLimits): void {
  const files = entriesOf(folder).flatMap(({ name }) => {
    const path = join(realPath(folder), name);
    const stats = isOutputFile(name) ? inspect(path) : null;
    return stats?.isFile() ? { path, size: stats.size, time: stats.mtimeMs } : [];
  });
  let bytes = 2 * partBytes;
  for (const [index, { path, size }] of files.sort((a, b) => b.time - a.time).entries()) {
    bytes += size;
    if ((bytes > threadBytes || index + 2 > threadFiles) && !openPaths.has(path)) rmSync(path, { force: true });
  }
}

/** Writes the start of the output as it comes. The end is kept in memory, and is written when the file is closed. */
class BoundedFile implements OutputStream {
  result: OutputResult = { kind: "failed", error: "The file was not opened." };
  readonly #partBytes: number;
  #file: { readonly descriptor: number; readonly path: string } | null = null;
  #totalBytes = 0;
  /** A ring buffer: the output's byte number N is at N modulo its length. */
  #end: Buffer | null = null;

  constructor(createPath: () => string, partBytes: number) {
    this.#partBytes = partBytes;
    this.#attempt(() => {
      const path = createPath();
      this.#file = { descriptor: openSync(path, "wx", 0o600), path };
      this.result = { kind: "saved", path };
      openPaths.add(path);
    });
  }

  write(data: string | Uint8Array): void {
    const file = this.#file;
    if (!file) return;
    const bytes = Buffer.from(data);
    const start = bytes.subarray(0, Math.max(0, this.#partBytes - this.#totalBytes));
    if (start.length > 0) this.#attempt(() => writeFileSync(file.descriptor, start));
    this.#totalBytes += start.length;
    for (let from = start.length; from < bytes.length;) {
      const copied = bytes.copy(
        (this.#end ??= Buffer.alloc(this.#partBytes)),
        this.#totalBytes % this.#partBytes,
        from,
      );
      from += copied;
      this.#totalBytes += copied;
    }
  }

  close(): Promise<OutputResult> {
    const file = this.#file;
    if (file)
      this.#attempt(() => {
        for (const part of this.#unwrittenParts()) writeFileSync(file.descriptor, part);
        this.#release();
      });
    return Promise.resolve(this.result);
  }

  #unwrittenParts(): (string | Buffer)[] {
    const end = this.#end;
    if (!end) return [];
    const omitted = this.#totalBytes - 2 * this.#partBytes;
    if (omitted <= 0) return [end.subarray(0, this.#totalBytes - this.#partBytes)];
    const oldest = this.#totalBytes % this.#partBytes;
    const note = `\n[${describeSize(omitted)} were left out here. To keep all of an output, redirect it to a file.]\n`;
    return [note, end.subarray(oldest), end.subarray(0, oldest)];
  }

  #release(): void {
    const file = this.#file;
    this.#file = this.#end = null;
    if (!file) return;
    openPaths.delete(file.path);
    closeSync(file.descriptor);
  }

  /** A file that could not be written whole is removed, because it would pass for the full output. */
  #attempt(work: () => void): void {
    try {
      work();
    } catch (error) {
      const { result } = this;
      this.result = { kind: "failed", error: describeError(error) };
      try {
        if (result.kind === "saved") rmSync(result.path, { force: true });
        this.#release();
      } catch {
        // pi is told of the first error.
      }
    }
  }
}
