/** What pi changed in one turn, without what jobs, pulls, other threads or people changed meanwhile. */
import type { LargeFile } from "../git/compare.ts";
import { combineOwnChanges } from "../git/own-changes.ts";
import { displayPath } from "../git/quoted-paths.ts";
import { type Change, writeChange } from "../git/restore.ts";
import type { SnapshotRepository } from "../git/snapshot-repository.ts";
import type { RecordedSpan } from "./turns.ts";

export interface TurnChanges extends Change {
  /** The files over the snapshots' limit that it created or changed. */
  readonly large: readonly LargeFile[];
}

export async function changesOfTurn(
  repository: SnapshotRepository,
  all: readonly RecordedSpan[],
): Promise<TurnChanges> {
  const spans = all.filter(({ isJob }) => !isJob);
  const large = spans.flatMap(({ before, after }) => {
    const [earlier, later] =
      after.oversized.length > 0 ? [before, after].map((each) => repository.readState(each)) : [];
    return after.oversized.flatMap((path) => {
      const stamp = later?.unrecorded[displayPath(path)];
      if (stamp === undefined || stamp === earlier?.unrecorded[displayPath(path)]) return [];
      return { path, size: Number(stamp.split(":")[1]), isNew: !before.oversized.includes(path) };
    });
  });
  const [only] = spans;
  const isPlain = only && spans.length === 1 && !only.pulls?.length && !only.others?.length;
  const trees = isPlain
    ? { from: only.before.tree, to: only.after.tree }
    : await writeChange(repository, await combineOwnChanges(repository, spans));
  return { ...trees, large };
}
