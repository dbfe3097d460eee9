/** Decides which uncommitted files of a shared folder have only this thread's changes. */
import type { ContentIds } from "../git/snapshots.ts";

/** The ids of a deleted file and of an empty one. Neither is anybody's work. */
const NO_CONTENT = /^$| e69de29bb2d1/;

/** In `before`, this marks a file as someone else's whatever it contains. */
const FOREIGN_CONTENT = "foreign";

export function markForeign(before: ContentIds, paths: readonly string[]): ContentIds {
  return { ...before, ...Object.fromEntries(paths.map((path) => [path, FOREIGN_CONTENT])) };
}

/** The uncommitted files that have someone else's changes. */
export function foreignFiles(own: ContentIds, uncommitted: ContentIds): Set<string> {
  return new Set(Object.keys(uncommitted).filter((path) => own[path] !== uncommitted[path]));
}

/**
 * `own` is what the thread's files contained when it last changed them. `before` is null if no run has written since.
 * A file stays the thread's for as long as nobody else changes it, and becomes the thread's if a run changed it while it
 * had no changes of anyone else's. Their changes stay theirs if the run copies or renames the file.
 * `renames` maps a new path to the old one.
 */
export function ownFiles(
  own: ContentIds,
  before: ContentIds | null,
  now: ContentIds,
  renames: ReadonlyMap<string, string> = new Map(),
): ContentIds {
  const theirs = new Set(
    Object.entries(before ?? {}).flatMap(([path, id]) => (own[path] === id || NO_CONTENT.test(id) ? [] : id)),
  );
  const isOwn = ([path, id]: [string, string]): boolean => {
    if (own[path] === id) return true;
    if (before === null || theirs.has(id)) return false;
    return [path, renames.get(path) ?? path].every(
      (each) => !Object.hasOwn(before, each) || own[each] === before[each],
    );
  };
  return Object.fromEntries(Object.entries(now).filter(isOwn));
}
