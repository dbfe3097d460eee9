import { mkdirSync, renameSync, writeFileSync } from "node:fs";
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
