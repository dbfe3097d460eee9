/** Decides which uncommitted files of a shared folder have only this thread's changes. */
import { displayPath } from "../git/quoted-paths.ts";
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

/** What is known about a time during which a thread could write. */
export interface Writer {
  /** The files that pi's `write` and `edit` tools were called for. These paths are not quoted. */
  readonly written: readonly string[];
  /** A command or another tool ran, which could have changed any file. */
  readonly hasCommands: boolean;
}

export interface ConcurrentWriter extends Writer {
  readonly beganLater: boolean;
  /** If it began later: the files that changed while it could write. */
  readonly changed: readonly string[];
}

/**
 * Divides the files that changed in a shared folder while a thread could write. A file belongs to the thread whose tool
 * named it. Failing that, it belongs to the one that began last of those that were running a command, which is a guess.
 */
export function attributeChanges(
  changed: readonly string[],
  own: Writer,
  concurrent: readonly ConcurrentWriter[],
): { readonly others: string[]; readonly uncertain: string[] } {
  const later = concurrent.filter(({ beganLater }) => beganLater);
  const changedByLater = new Set(later.flatMap((writer) => writer.changed));
  const hasRival = concurrent.some(({ beganLater, hasCommands }) => !beganLater && hasCommands);
  const ownerOf = (path: string): "own" | "others" | "uncertain" => {
    const wrote = ({ written }: Writer): boolean => written.includes(displayPath(path));
    if (wrote(own))
      return later.some(wrote) ? "others" : concurrent.some(wrote) || changedByLater.has(path) ? "uncertain" : "own";
    if (!own.hasCommands || concurrent.some(wrote) || changedByLater.has(path)) return "others";
    return hasRival ? "uncertain" : "own";
  };
  const { others = [], uncertain = [] } = Object.groupBy(changed, ownerOf);
  return { others, uncertain };
}
