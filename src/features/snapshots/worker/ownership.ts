/**
 * Decides which uncommitted files of a shared folder have only this thread's changes, and stores that in its record.
 */
import * as v from "valibot";
import type { WorkspaceRecord } from "../../../host/workspace-records.ts";
import { displayPath } from "../../../worker/git/quoted-paths.ts";
import { RecordPart, RecordStore } from "../../../worker/workspace/record.ts";
import type { ContentIds } from "./snapshots.ts";

const contentIdsSchema = v.record(v.string(), v.string());

/** The fields of the thread's record that say whose files are whose. A thread with a worktree has none of them. */
const OWNERSHIP = new RecordPart({
  /** The uncommitted files that only this thread has changed. See `ContentIds`. */
  ownContent: v.optional(contentIdsSchema),
  /** Only during a run: the same for all uncommitted files, before the run began to write. */
  contentBeforeRun: v.nullish(contentIdsSchema),
  /** Those of `ownContent` that someone else may have changed, because they were at work at the same time. */
  uncertainPaths: v.optional(v.array(v.string())),
  /** A record from home format 1 may have these lists of names in place of `ownContent` and `contentBeforeRun`. */
  touchedPaths: v.optional(v.array(v.string())),
  changedBeforeRun: v.nullish(v.array(v.string())),
});
type Ownership = ReturnType<typeof OWNERSHIP.read>;

export function ownershipOf(record: WorkspaceRecord): Ownership {
  return OWNERSHIP.read(record);
}

/** `path` is quoted. */
export function isOwnChange(record: WorkspaceRecord, path: string): boolean {
  return record.worktree !== null || Object.hasOwn(ownershipOf(record).ownContent ?? {}, path);
}

/** The fields with which the record of a fork begins. */
export function ownershipForFork(original: WorkspaceRecord): Ownership {
  const { ownContent, touchedPaths } = ownershipOf(original);
  return { ownContent, touchedPaths };
}

/** A record from home format 1 may have only the files' names, so they are taken with the content that they have now. */
export function storedContent(
  record: WorkspaceRecord,
  now: ContentIds,
): { own: ContentIds; before: ContentIds | null } {
  const { ownContent, contentBeforeRun = null, touchedPaths = [], changedBeforeRun } = ownershipOf(record);
  const named = (paths: readonly string[]): ContentIds => {
    const names = new Set(paths);
    return Object.fromEntries(Object.entries(now).filter(([path]) => names.has(displayPath(path))));
  };
  return {
    own: ownContent ?? named(touchedPaths),
    before: changedBeforeRun ? named(changedBeforeRun) : contentBeforeRun,
  };
}

export class OwnershipWriter {
  readonly #store: RecordStore;
  readonly #write: (patch: Ownership) => void;

  constructor(store: RecordStore) {
    this.#store = store;
    this.#write = store.claim(OWNERSHIP);
  }

  /** `uncertain` is added to the paths that were uncertain before. */
  store(ownContent: ContentIds, uncertain: readonly string[], contentBeforeRun: ContentIds | null): void {
    const all = new Set([...(ownershipOf(this.#store.record).uncertainPaths ?? []), ...uncertain]);
    const uncertainPaths = [...all].filter((path) => Object.hasOwn(ownContent, path));
    this.#write({ ownContent, uncertainPaths, contentBeforeRun, touchedPaths: undefined, changedBeforeRun: undefined });
  }

  /** Makes these files someone else's, whatever the run in progress does to them. */
  disown(paths: readonly string[]): void {
    const { contentBeforeRun } = ownershipOf(this.#store.record);
    if (contentBeforeRun && paths.length > 0) this.#write({ contentBeforeRun: markForeign(contentBeforeRun, paths) });
  }
}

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
  const namedBy = (writers: readonly Writer[]): Set<string> => new Set(writers.flatMap(({ written }) => written));
  const [byOwn, byLater, byAny] = [namedBy([own]), namedBy(later), namedBy(concurrent)];
  const hasRival = concurrent.some(({ beganLater, hasCommands }) => !beganLater && hasCommands);
  const ownerOf = (path: string): "own" | "others" | "uncertain" => {
    const name = displayPath(path);
    if (byOwn.has(name))
      return byLater.has(name) ? "others" : byAny.has(name) || changedByLater.has(path) ? "uncertain" : "own";
    if (!own.hasCommands || byAny.has(name) || changedByLater.has(path)) return "others";
    return hasRival ? "uncertain" : "own";
  };
  const { others = [], uncertain = [] } = Object.groupBy(changed, ownerOf);
  return { others, uncertain };
}
