import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { rename, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";

/**
 * Writes a file that only the user can read. A crash leaves either the old content or the new, never a part. With
 * `flush`, that also holds for a power cut.
 */
export function writeFileAtomic(file: string, text: string | Uint8Array, flush: boolean = true): void {
  const temporary = `${file}.${process.pid}`;
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(temporary, text, { mode: 0o600, flush });
  renameSync(temporary, file);
}

/** Like `writeFileAtomic`, but the process can do other work meanwhile. Two calls for one file must not overlap. */
export async function writeLargeFileAtomic(file: string, content: Uint8Array | AsyncIterable<string>): Promise<void> {
  const temporary = `${file}.${process.pid}`;
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  try {
    await writeFile(temporary, content, { mode: 0o600, flush: true });
    await rename(temporary, file);
  } finally {
    await rm(temporary, { force: true });
  }
}
