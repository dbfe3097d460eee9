/** Removes a thread's worktree if nothing would be lost, or if someone has agreed to lose just what it has. */
import { readFollowed } from "../../host/followed-pull-requests.ts";
import type { Worktree } from "../../host/workspace-records.ts";
import type { InfoEvent } from "../../protocol/events.ts";
import { FILES_LISTED } from "../../protocol/fields.ts";
import { refreshRemoteBase } from "../git/base.ts";
import { isMergedInto } from "../git/merged.ts";
import { findOwnWork, type OwnWork } from "../git/own-work.ts";
import { publish } from "../git/publish.ts";
import { syncFromProject } from "../git/sync.ts";
import { requireRepository, type ThreadPlace } from "../git/thread-repository.ts";
import { nextBranchName } from "../git/worktree.ts";
import { removeWorktree } from "../git/worktree-removal.ts";
import { removeTurnLog } from "../undo/turn-log.ts";

export type CleanUpOutcome =
  | { readonly kind: "in-use" }
  | { readonly kind: "kept"; readonly work: OwnWork }
  | { readonly kind: "removed"; readonly isBranchKept: boolean };

export interface CleanUpOptions {
  readonly isInUse: () => boolean;
  /** Stores what the thread's record must have for its next worktree. */
  readonly save: (next: Worktree) => void;
  /** The fingerprint of the work that may be lost. */
  readonly discard?: string | undefined;
}

export async function cleanUpWorktree(
  place: ThreadPlace,
  { isInUse, save, discard }: CleanUpOptions,
): Promise<CleanUpOutcome> {
  const repository = requireRepository(place);
  const { worktree, path, baseRef } = repository;
  await syncFromProject(repository);
  const followed = readFollowed(place.home, place.threadId);
  const mergedCommit = followed?.state === "merged" ? followed.head : undefined;
  let work = await findOwnWork(repository, mergedCommit);
  if (work.hasUnmergedCommits && (await refreshRemoteBase(repository)))
    work = await findOwnWork(repository, mergedCommit);
  if (work.items.length > 0 && work.fingerprint !== discard) return { kind: "kept", work };

  const isBranchKept = work.hasUnmergedCommits && (await publish(repository)) === null;
  const { givenRefs, wasPushed } = repository.state;
  const local = givenRefs[baseRef];
  // Work that was merged only on the remote must be in the next worktree too.
  const isOnlyOnRemote = !work.hasUnmergedCommits && local !== undefined && !(await isMergedInto(path, "HEAD", local));
  // The remote may still have the old branch, to which new work could not be pushed after a squash merge.
  const branch = wasPushed || work.hasUnmergedCommits ? nextBranchName(repository) : worktree.branch;
  const onRemoved = (): void => {
    save({ ...worktree, branch, ...(isOnlyOnRemote && { fetchesBase: true }) });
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
  return { kind: "worktree-kept", work: work.slice(0, FILES_LISTED), workCount: work.length, fingerprint };
}
