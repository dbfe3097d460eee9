/**
 * Finds files that are new in a snapshot, but not new on the disk: they were ignored, in a nested repository, or outside
 * the folder. No earlier snapshot holds them, so they are somebody's work that undo must not delete. All paths are quoted.
 */
import { lstatSync } from "node:fs";
import { pathBytes } from "./quoted-paths.ts";
import type { FileUpdate } from "./restore-plan.ts";
import type { SnapshotRepository } from "./snapshot-repository.ts";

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
