/**
 * Finds files that are new in a snapshot, but not new on the disk: they were ignored, in a nested repository, or outside
 * the folder. No earlier snapshot holds them, so they are somebody's work that undo must not delete. All paths are quoted.
 */
import { lstatSync } from "node:fs";
import { basename, dirname, extname } from "node:path";
import { displayPath, pathBytes } from "../../../worker/git/quoted-paths.ts";
import { CACHE_MARK, type Stamps } from "./file-state.ts";
import type { FileUpdate, SnapshotRepository } from "./repository.ts";

/** Linux stamps files with a clock that is up to one tick behind. */
const CLOCK_LAG_MS = 10;

/** The added files that were created before `since`. It finds none on a file system that keeps no creation times. */
export function listOlderFiles({ root }: SnapshotRepository, updates: readonly FileUpdate[], since: number): string[] {
  const isOlder = (path: string): boolean => {
    try {
      const { birthtimeMs } = lstatSync(Buffer.concat([Buffer.from(`${root}/`), pathBytes(path)]));
      return birthtimeMs > 0 && birthtimeMs < since - CLOCK_LAG_MS;
    } catch {
      return false;
    }
  };
  return updates.flatMap(({ path, from }) => (from === null && isOlder(path) ? path : []));
}

interface Losses {
  /** The files that are gone, and that no snapshot holds. These paths are not quoted. */
  readonly lost: readonly string[];
  /** The added files that are named after a lost one, as `data.csv.gz` is. */
  readonly copies: readonly string[];
  /** A lost file has no such copy, so its content may be in any changed file. */
  readonly isUnexplained: boolean;
}

/**
 * `before` and `after` are the stamps of the files outside the snapshots, and `added` are the files that only the later
 * snapshot has. `kept` are those of them that are known to be older.
 */
export function findLosses(before: Stamps, after: Stamps, added: readonly string[], kept: ReadonlySet<string>): Losses {
  const [stamps, names] = [new Set(Object.values(after)), new Set(added.map(displayPath))];
  const kindOf = (path: string): string => `${dirname(path)}/*${extname(path)}`;
  const appeared = Object.keys(after).filter((path) => !Object.hasOwn(before, path));
  const [rebuilt, unlisted] = [new Set(appeared.map(kindOf)), appeared.filter((path) => path.endsWith("/"))];
  const isElsewhere = (path: string, stamp: string): boolean =>
    names.has(path) || stamps.has(stamp) || unlisted.some((folder) => path.startsWith(folder));
  // A build replaces the files of its folder with others of the same kind.
  const isGenerated = (path: string, stamp: string): boolean =>
    stamp.endsWith(CACHE_MARK) || path.startsWith(".git/") || (/\/./.test(path) && rebuilt.has(kindOf(path)));
  const lost = Object.entries(before).flatMap(([path, stamp]) =>
    Object.hasOwn(after, path) || isElsewhere(path, stamp) || isGenerated(path, stamp) ? [] : path,
  );
  const isNamedAfter = (path: string, original: string): boolean => basename(path).includes(basename(original));
  const unexplained = lost.filter((each) => ![...names, ...appeared].some((path) => isNamedAfter(path, each)));
  return {
    lost,
    copies: added.filter((path) => lost.some((each) => isNamedAfter(displayPath(path), each))),
    // A file that was moved is among those that are kept.
    isUnexplained: unexplained.length > added.filter((path) => kept.has(path)).length,
  };
}
