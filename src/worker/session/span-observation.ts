/** Works out who made the changes between two snapshots. In a shared folder it also stores which files are the thread's. */
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import { currentSandbox } from "../git/confinement.ts";
import { findPulls } from "../git/own-changes.ts";
import { displayPath, splitLines } from "../git/quoted-paths.ts";
import { tryGit } from "../git/run.ts";
import type { SnapshotRepository } from "../git/snapshot-repository.ts";
import { type ContentIds, listRenames, type Span, type TakenSnapshot } from "../git/snapshots.ts";
import { repositoryOf, type ThreadPlace } from "../git/thread-repository.ts";
import { listOlderFiles } from "../git/uncovered.ts";
import { type FileUpdate, listUpdates } from "../git/versions.ts";
import type { Segment } from "../undo/turn-log.ts";
import { findConcurrentWriters } from "./concurrent-runs.ts";
import { attributeChanges, foreignFiles, markForeign, ownFiles } from "./ownership.ts";

const STASH_ENTRIES_READ = 5;

export interface TrackedWorkspace extends ThreadPlace {
  update(patch: Partial<WorkspaceRecord>): void;
}

export type OpenSpan = Pick<Segment, "at" | "before" | "written" | "hasCommands" | "hasOtherWriter" | "isJob">;

/** `span` is undefined if nothing of the thread's could write since the last snapshot. */
export async function observeSpan(
  workspace: TrackedWorkspace,
  repository: SnapshotRepository,
  span: OpenSpan | undefined,
  { snapshot, state, contentIds: now }: TakenSnapshot,
  isWriting: boolean,
): Promise<Omit<Span, "before" | "after">> {
  const worktree = repositoryOf(workspace);
  const { at = 0, before: start = snapshot, written = [], hasCommands = true } = span ?? {};
  const trees = [start.tree, snapshot.tree] as const;
  const updates = start.tree === snapshot.tree ? [] : await listUpdates(repository, ...trees);
  const changed = updates.map(({ path }) => path);
  const canCommit = worktree !== null || currentSandbox() === null || span?.isJob === true;
  const earlier = repository.readState(start)?.git;
  const position = { head: start.head ?? "", operation: earlier?.operation ?? "" };
  const pulls = await findPulls(repository.root, position, state.git.head, canCommit);
  const concurrent = worktree || !span ? [] : await findConcurrentWriters(workspace, repository, at, snapshot.tree);
  const attributed = attributeChanges(changed, { written, hasCommands }, concurrent);
  // Undo leaves a file that someone else has changed. If that file's earlier content was moved to another path, undo must
  // leave that path too, or the content would be lost.
  const theirVersions = new Set(
    updates.flatMap(({ path, from }) => (from && attributed.others.includes(path) ? from : [])),
  );
  const others = updates.flatMap(({ path, to }) =>
    attributed.others.includes(path) || (to && theirVersions.has(to)) ? path : [],
  );
  const uncertain = span?.hasOtherWriter ? changed : attributed.uncertain;

  const older = listOlderFiles(repository, updates, at);
  // After a crash, `before` is still that of the interrupted run.
  const { own, before } = storedContent(workspace.record, now);
  const foreignBefore = foreignFiles(own, before ?? {});
  const foreign = changed.filter((path) => foreignBefore.has(path));
  const renames = older.length + foreign.length > 0 ? await listRenames(repository, ...trees) : undefined;
  // git sees no rename if a new file has taken the old name.
  const earlierVersions = new Set(updates.map(({ from }) => from));
  const moved = new Set(updates.flatMap(({ path, to }) => (earlierVersions.has(to) ? path : [])));
  const uncovered = older.filter((path) => !renames?.has(path) && !moved.has(path));
  if (!worktree) {
    // After a reset, files are uncommitted although nobody has changed them.
    const isReset = (path: string): boolean => !changed.includes(path) && !snapshot.oversized.includes(path);
    const notOwn = [
      ...uncovered,
      ...others,
      ...(start.head === snapshot.head ? [] : Object.keys(now).filter(isReset)),
      ...(hasCommands ? [] : snapshot.oversized.filter((path) => !written.includes(displayPath(path)))),
      ...(await listUnstashed(repository, earlier?.stash ?? [], state.git.stash, updates)),
    ];
    const ownContent = ownFiles(own, before && markForeign(before, notOwn), now, renames);
    const uncertainPaths = [...new Set([...(workspace.record.uncertainPaths ?? []), ...uncertain])].filter((path) =>
      Object.hasOwn(ownContent, path),
    );
    workspace.update({
      ownContent,
      uncertainPaths,
      contentBeforeRun: isWriting ? now : null,
      touchedPaths: undefined,
      changedBeforeRun: undefined,
    });
  }
  return { uncovered, foreign, others, uncertain, pulls };
}

/** The changed files that came out of a stash which existed before, and so have the user's changes. */
async function listUnstashed(
  { root }: SnapshotRepository,
  before: readonly string[],
  after: readonly string[],
  updates: readonly FileUpdate[],
): Promise<string[]> {
  const found: string[] = [];
  for (const entry of updates.length > 0 ? before.slice(0, STASH_ENTRIES_READ) : []) {
    const args = [
      "stash",
      "show",
      "--include-untracked",
      "--raw",
      "--no-abbrev",
      "--no-renames",
      entry.split(" ")[0] ?? "",
    ];
    const lines = splitLines((await tryGit(root, args)) ?? "");
    const isFromEntry = ({ path, to }: FileUpdate): boolean =>
      lines.some(
        (line) => line.endsWith(`\t${path}`) && (!after.includes(entry) || line.includes(to?.split(" ")[1] ?? " D\t")),
      );
    found.push(...updates.filter(isFromEntry).map(({ path }) => path));
  }
  return found;
}

/** A record from home format 1 may have only the files' names, so they are taken with the content that they have now. */
function storedContent(record: WorkspaceRecord, now: ContentIds): { own: ContentIds; before: ContentIds | null } {
  const named = (paths: readonly string[]): ContentIds =>
    Object.fromEntries(Object.entries(now).filter(([path]) => paths.includes(displayPath(path))));
  return {
    own: record.ownContent ?? named(record.touchedPaths ?? []),
    before: record.changedBeforeRun ? named(record.changedBeforeRun) : (record.contentBeforeRun ?? null),
  };
}
