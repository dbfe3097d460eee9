/** Removes a thread's worktree if nothing would be lost, or if someone has agreed to lose just what it has. */
import { randomUUID } from "node:crypto";
import { renameSync, rmSync } from "node:fs";
import { deleteFolder, REMOVED } from "../../../host/paths.ts";
import type { Contribution } from "../../../protocol/contract.ts";
import { createEvent, type InfoEvent } from "../../../protocol/events.ts";
import { FILES_LISTED } from "../../../protocol/fields.ts";
import { isMergedInto, refreshRemoteBase } from "../../../worker/git/base.ts";
import { syncFromProject } from "../../../worker/git/git-folder.ts";
import { tryGitOutside } from "../../../worker/git/outside.ts";
import { publish } from "../../../worker/git/publish.ts";
import { withRepositoryLock } from "../../../worker/git/repository-lock.ts";
import { requireRepository, type ThreadPlace, type ThreadRepository } from "../../../worker/git/thread-repository.ts";
import { nextBranchName } from "../../../worker/git/worktree.ts";
import { WorktreeRecord } from "../../../worker/workspace/record.ts";
import { removeTurnLog } from "../../snapshots/worker/api.ts";
import { events } from "../contract.ts";
import { mergedCommits } from "./api.ts";
import { findOwnWork, type OwnWork } from "./own-work.ts";

type CleanUpOutcome =
  | { readonly kind: "in-use" }
  | { readonly kind: "kept"; readonly work: OwnWork }
  | { readonly kind: "removed"; readonly isBranchKept: boolean };

interface CleanUpOptions {
  readonly isInUse: () => boolean;
  readonly worktreeRecord: WorktreeRecord;
  readonly contributions: readonly Contribution[];
  /** The fingerprint of the work that may be lost. */
  readonly discard?: string | undefined;
}

export async function cleanUpWorktree(
  place: ThreadPlace,
  { isInUse, worktreeRecord, contributions, discard }: CleanUpOptions,
): Promise<CleanUpOutcome> {
  const repository = requireRepository(place);
  const { worktree, path, baseRef } = repository;
  await syncFromProject(repository);
  const merged = mergedCommits.valuesIn({ contributions }).flatMap((find) => find(place) ?? []);
  let work = await findOwnWork(repository, merged);
  if (work.hasUnmergedCommits && (await refreshRemoteBase(repository))) work = await findOwnWork(repository, merged);
  if (work.items.length > 0 && work.fingerprint !== discard) return { kind: "kept", work };

  const isBranchKept = work.hasUnmergedCommits && (await publish(repository)) === null;
  const { givenRefs, wasPushed } = repository.state;
  const local = givenRefs[baseRef];
  // Work that was merged only on the remote must be in the next worktree too.
  const isOnlyOnRemote = !work.hasUnmergedCommits && local !== undefined && !(await isMergedInto(path, "HEAD", local));
  // The remote may still have the old branch, to which new work could not be pushed after a squash merge.
  const branch = wasPushed || work.hasUnmergedCommits ? nextBranchName(repository) : worktree.branch;
  const onRemoved = (): void => {
    worktreeRecord.planNext(branch, { isOnlyOnRemote });
    // The turns so far belong to files that are gone.
    removeTurnLog(place.home, place.threadId);
  };
  const isRemoved = await removeWorktree(repository, { isInUse, onRemoved, keepsBranch: work.hasUnmergedCommits });
  return isRemoved ? { kind: "removed", isBranchKept } : { kind: "in-use" };
}

/** A folder with many files of the thread's is named once. */
export function keptEvent({ items, fingerprint }: OwnWork): InfoEvent {
  const folders = Map.groupBy(items, (item) => /^[^/ ]+\//.exec(item)?.[0] ?? item);
  const work = [...folders].flatMap(([folder, inside]) =>
    inside.length > 3 ? `${folder} (${inside.length} files)` : inside,
  );
  return createEvent(events["worktree-kept"], {
    work: work.slice(0, FILES_LISTED),
    workCount: work.length,
    fingerprint,
  });
}

interface RemovalOptions {
  readonly isInUse: () => boolean;
  /** Is called in the same tick as the last `isInUse`, so that no session can start in between. */
  readonly onRemoved: () => void;
  readonly keepsBranch: boolean;
}

/**
 * Returns false, and does nothing, if the worktree is in use. The thread's branch is deleted from the user's repository
 * too, unless it is to be kept, or the user has added to it or checked it out.
 */
async function removeWorktree(
  repository: ThreadRepository,
  { isInUse, onRemoved, keepsBranch }: RemovalOptions,
): Promise<boolean> {
  const { path, project, stateFolder, branchRef, worktree } = repository;
  const removed = `${path}.${randomUUID()}${REMOVED}`;
  const isRemoved = await withRepositoryLock(repository.projectFolder, async () => {
    const { published } = repository.state;
    const current = await tryGitOutside(project.root, ["rev-parse", "--verify", "--quiet", branchRef]);
    if (isInUse()) return false;
    // A crash can then never leave half a worktree under the thread's name.
    renameSync(path, removed);
    onRemoved();
    rmSync(stateFolder, { recursive: true, force: true });
    if (!keepsBranch && current === published)
      await tryGitOutside(project.root, ["branch", "--delete", "--force", worktree.branch]);
    return true;
  });
  if (isRemoved) await deleteFolder(removed);
  return isRemoved;
}
