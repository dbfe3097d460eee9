/**
 * Works out how to take back changes between snapshots without losing what was edited since. Each file is merged three
 * ways: the base is the file after the change, one side is the file now, and the other is the file before the change.
 * Nothing here modifies the working tree. All paths are quoted.
 */
import { lstatSync, readdirSync } from "node:fs";
import { join, relative } from "node:path";
import { displayPath, splitLines } from "../../../worker/git/quoted-paths.ts";
import {
  type FileUpdate,
  type FileVersion,
  findLosses,
  inScratchFolder,
  listVersions,
  mergeVersions,
  type OwnChanges,
  type Snapshot,
  type SnapshotRepository,
  type Span,
} from "../../snapshots/worker/api.ts";
import type { ConflictPolicy } from "../contract.ts";

export interface RestorePlan {
  readonly updates: readonly FileUpdate[];
  /** The files whose update keeps later edits. */
  readonly merged: ReadonlySet<string>;
  /** The files whose later edits overlap the changes. They have an update only if the policy is `overwrite`. */
  readonly conflicts: readonly string[];
  /** The files that are left as they are, because no snapshot holds what an update would replace or bring back. */
  readonly skipped: readonly string[];
  /** The files that a span deleted, and that no snapshot holds. These paths are not quoted. */
  readonly lost: readonly string[];
  /** The new files that stay, because they look like copies of lost ones. */
  readonly copies: readonly string[];
  /** The other changed files, if a lost file has no such copy. The new ones stay unless the policy is `overwrite`. */
  readonly possibleCopies: readonly string[];
  /** All files that snapshots cover, once the updates are made. */
  readonly resulting: readonly string[];
}

/** `steps` are in the order in which they happened. */
export async function planRestore(
  repository: SnapshotRepository,
  current: Snapshot,
  steps: readonly (Span & Pick<OwnChanges, "reversals">)[],
  policy: ConflictPolicy,
): Promise<RestorePlan> {
  const now = await listVersions(repository, current.tree);
  const wanted = new Map<string, FileVersion>();
  const [merged, conflicts, skipped] = [new Set<string>(), new Set<string>(), new Set<string>()];
  const [lost, copies, possibleCopies] = [new Set<string>(), new Set<string>(), new Set<string>()];
  // These go back only as far as the snapshots know them, because a later span may have moved or deleted them.
  const kept = new Set<string>();
  const oversized = new Set(current.oversized);
  for (const { before, after, reversals, uncovered = [], isRestore } of steps.toReversed()) {
    const [earlierStamps = {}, laterStamps = {}] = [before, after].map(
      (each) => repository.readState(each)?.unrecorded,
    );
    const added = reversals.flatMap(({ path, to }) => (to === null ? path : []));
    const unseen = new Set([
      ...before.oversized,
      ...uncovered,
      ...added.filter((path) => Object.hasOwn(earlierStamps, displayPath(path))),
      ...(isRestore ? [] : await findIgnoredBefore(repository, before, added)),
    ]);
    const inGit = repository.readState(before)?.committedLarge ?? [];
    const unsaved = Object.fromEntries(Object.entries(earlierStamps).filter(([path]) => !inGit.includes(path)));
    const losses = findLosses(unsaved, laterStamps, added, unseen);
    for (const path of losses.lost) lost.add(path);
    for (const { path, from: base, to: earlier, isConflict } of reversals) {
      const version = wanted.has(path) ? (wanted.get(path) ?? null) : (now.get(path) ?? null);
      const isPossibleCopy = losses.isUnexplained && base !== null && version !== null;
      if (oversized.has(path)) skipped.add(path);
      else if (unseen.has(path)) kept.add(path);
      else if (losses.copies.includes(path)) copies.add(path);
      else {
        if (isPossibleCopy) possibleCopies.add(path);
        if (isPossibleCopy && earlier === null && policy !== "overwrite") copies.add(path);
        else if ((version === base && !isConflict) || version === earlier) wanted.set(path, earlier);
        else {
          const combined = isConflict ? null : await mergeVersions(repository, version, base, earlier);
          (combined ? merged : conflicts).add(path);
          wanted.set(path, combined ?? earlier);
        }
      }
    }
  }
  const isLeft = (path: string): boolean => skipped.has(path) || (conflicts.has(path) && policy !== "overwrite");
  const updates = [...wanted]
    .map(([path, to]) => ({ path, from: now.get(path) ?? null, to }))
    .filter(({ path, from, to }) => from !== to && !isLeft(path));
  const deleted = new Set(updates.flatMap(({ path, to }) => (to === null ? displayPath(path) : [])));
  for (const { path, from } of updates)
    if (from === null && isObstructed(repository.root, displayPath(path), deleted)) skipped.add(path);
  for (const { path } of updates) kept.delete(path);
  const possible = updates.filter(({ path }) => !skipped.has(path));
  const resulting = new Map<string, FileVersion>([...now, ...possible.map(({ path, to }) => [path, to] as const)]);
  return {
    updates: possible,
    resulting: [...resulting].flatMap(([path, version]) => (version === null ? [] : path)),
    merged: new Set([...merged].filter((path) => !conflicts.has(path))),
    conflicts: [...conflicts].filter((path) => !skipped.has(path)),
    skipped: [...new Set([...skipped, ...kept])].sort(),
    lost: [...lost],
    copies: [...copies],
    possibleCopies: [...possibleCopies],
  };
}

/**
 * Finds the files that look new, but that the earlier rules ignored. Such a file, a .env perhaps, may have been there all
 * along even if its creation time is recent, because many programs edit a file by replacing it.
 */
async function findIgnoredBefore(
  repository: SnapshotRepository,
  before: Snapshot,
  appeared: readonly string[],
): Promise<string[]> {
  const isRules = (path: string): boolean => /(^|\/)\.gitignore"?$/.test(path);
  if (appeared.length === 0) return [];
  const rules = [...(await listVersions(repository, before.tree)).keys()].filter(isRules);
  return inScratchFolder(repository, async (run) => {
    await run(["read-tree", before.tree]);
    await run(["checkout-index", "--stdin"], rules);
    // It fails if none of the paths is ignored.
    return splitLines(await run(["check-ignore", "--no-index", "--stdin"], appeared).catch(() => ""));
  });
}

/** Whether creating the file would replace something that is not to be deleted anyway, such as an ignored file. */
export function isObstructed(root: string, path: string, deleted: ReadonlySet<string>): boolean {
  const names = path.split("/");
  for (const depth of names.keys()) {
    const part = names.slice(0, depth + 1).join("/");
    const stats = lstatSync(join(root, part), { throwIfNoEntry: false });
    if (!stats?.isDirectory()) return stats !== undefined && !deleted.has(part);
  }
  return readdirSync(join(root, path), { recursive: true, withFileTypes: true }).some(
    (entry) => !entry.isDirectory() && !deleted.has(relative(root, join(entry.parentPath, entry.name))),
  );
}
