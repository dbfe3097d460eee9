/** Removes a worktree. own-work.ts decides whether anything would be lost. */
import { randomUUID } from "node:crypto";
import { chmodSync, renameSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { entriesOf } from "../../host/paths.ts";
import { tryGitOutside } from "./outside.ts";
import { withRepositoryLock } from "./repository-lock.ts";
import type { ThreadRepository } from "./thread-repository.ts";

/** The ending of a worktree's name while its files are being deleted. */
export const REMOVED = ".removed";

export interface RemovalOptions {
  readonly isInUse: () => boolean;
  /** Is called in the same tick as the last `isInUse`, so that no session can start in between. */
  readonly onRemoved: () => void;
  readonly keepsBranch: boolean;
}

/**
 * Returns false, and does nothing, if the worktree is in use. The thread's branch is deleted from the user's repository
 * too, unless it is to be kept, or the user has added to it or checked it out.
 */
export async function removeWorktree(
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

/** Some tools, such as Go, make the folders that they download read-only. */
export async function deleteFolder(folder: string): Promise<void> {
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true });
  const makeWritable = (path: string): void => {
    chmodSync(path, 0o700);
    for (const entry of entriesOf(path)) if (entry.isDirectory()) makeWritable(join(path, entry.name));
  };
  await remove().catch(() => {
    makeWritable(folder);
    return remove();
  });
}
