/** Removes what the worker no longer needs: old files, snapshots, temporary folders and merged worktrees. */
import { existsSync, mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Home } from "../../host/home.ts";
import { listRecords } from "../../host/workspace-records.ts";
import { withGitIn } from "../git/confinement.ts";
import { git } from "../git/run.ts";
import { privateEnvironment } from "../git/snapshot-repository.ts";
import { isWorktreeExpired, removeWorktree } from "../git/worktree-removal.ts";
import { sandboxFor } from "../sandbox/sandbox.ts";
import { type PrivateFolders, temporaryFolder } from "../sandbox/spec.ts";

const DAY_MS = 24 * 60 * 60_000;
const FILE_RETENTION_MS = 30 * DAY_MS;
const TEMPORARY_RETENTION_MS = 7 * DAY_MS;

/** Cleans up now and then once a day. Returns a function that stops it. */
export function startHousekeeping(folders: PrivateFolders, isInUse: (threadId: string) => boolean): () => void {
  const cleanUp = (): void => {
    const { files, forks, turns, reviews, pullRequests } = folders.home;
    for (const folder of [files, forks, turns, reviews, pullRequests]) removeOldFiles(folder);
    void cleanUpThreads(folders, isInUse).then(() => pruneSnapshots(folders.home));
  };
  const timer = setInterval(cleanUp, DAY_MS);
  cleanUp();
  return () => clearInterval(timer);
}

/** What cannot be removed now is tried again at the next clean-up. */
export async function cleanUpThreads(folders: PrivateFolders, isInUse: (threadId: string) => boolean): Promise<void> {
  const { home } = folders;
  for (const { threadId, usedAt, record } of listRecords(home)) {
    if (isWorktreeExpired(record, usedAt)) {
      const sandbox = sandboxFor(folders, threadId, record);
      await withGitIn(sandbox, () => removeWorktree(record, () => isInUse(threadId))).catch(() => {});
      await sandbox?.close();
    }
    if (Date.now() - usedAt >= TEMPORARY_RETENTION_MS && !isInUse(threadId))
      await rm(temporaryFolder({ home, threadId }), { recursive: true, force: true }).catch(() => {});
  }
}

/** An index is never newer than the last snapshot that was made with it, so it goes before that snapshot's objects do. */
export async function pruneSnapshots({ snapshots }: Home): Promise<void> {
  for (const name of existsSync(snapshots) ? readdirSync(snapshots) : []) {
    const repository = join(snapshots, name);
    for (const folder of ["indexes", "refs"]) removeOldFiles(join(repository, folder));
    // Objects that are newer may belong to a snapshot that is being taken.
    await git(repository, ["prune", "--expire=1.day.ago"], { env: privateEnvironment(repository) }).catch(() => {});
  }
}

function removeOldFiles(root: string): void {
  mkdirSync(root, { recursive: true });
  for (const entry of readdirSync(root, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    if (entry.isFile() && Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) > FILE_RETENTION_MS)
      rmSync(path, { force: true });
  }
}
