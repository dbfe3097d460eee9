/**
 * The migration from home format 1 to 2, which renames four fields of the workspace records, in `threads` and in `forks`.
 *
 * This file describes data that released versions wrote. It must not follow later changes, so it imports no schema.
 */
import { existsSync, readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Format 1 exchanges the two names of a pair at any depth, even where the key is the name of a file in the project. */
const FIELDS = new Map(
  Object.entries({
    allowed: "approvedTools",
    before: "changedBeforeRun",
    isWary: "isTrustDeferred",
    touched: "touchedPaths",
  }).flatMap(([a, b]) => [[a, b] as const, [b, a] as const]),
);

function rename(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(rename);
  return Object.fromEntries(Object.entries(value).map(([name, inner]) => [FIELDS.get(name) ?? name, rename(inner)]));
}

export function toHomeFormat2(root: string): void {
  rewriteEach(join(root, "threads"), rename);
  // The rest of a fork is pi's session entries, whose names are pi's own.
  rewriteEach(join(root, "forks"), (fork) => ({ ...fork, record: rename(fork.record) }));
}

/** A file that is not a JSON object is left as it is, so that it affects only its own thread. */
function rewriteEach(folder: string, convert: (value: { readonly record?: unknown }) => unknown): void {
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    const file = join(folder, name);
    const value = name.endsWith(".json") ? parseOrNull(readFileSync(file, "utf8")) : null;
    if (typeof value !== "object" || value === null) continue;
    const { atime, mtime } = statSync(file);
    writeFileSync(file, JSON.stringify(convert(value)));
    // The modification time says when the thread was last used.
    utimesSync(file, atime, mtime);
  }
}

function parseOrNull(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}
