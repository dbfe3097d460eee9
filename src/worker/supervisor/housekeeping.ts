/** Removes what the worker no longer needs: old files, snapshots, temporary folders and idle worktrees. */
import { mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { entriesOf } from "../../host/paths.ts";
import { listRecords } from "../../host/workspace-records.ts";
import { tidyObjectStores } from "../git/object-store.ts";
import { pruneSnapshots } from "../git/snapshot-pruning.ts";
import { deleteFolder, REMOVED } from "../git/worktree-removal.ts";
import { type PrivateFolders, sandboxFolders } from "../sandbox/spec.ts";
import { removeIdleWorktree, type WorktreePorts } from "./idle-worktrees.ts";

const HOUR_MS = 60 * 60_000;
const DAY_MS = 24 * HOUR_MS;
const FILE_RETENTION_MS = 30 * DAY_MS;
const TEMPORARY_RETENTION_MS = 7 * DAY_MS;

export interface Housekeeping {
  /** Removes the thread's worktree now, unless it has work in it. */
  releaseWorktree(threadId: string): void;
  stop(): void;
}

/** Cleans up now and then once a day. A worktree is looked at within an hour of becoming idle for a day. */
export function startHousekeeping(folders: PrivateFolders, ports: WorktreePorts): Housekeeping {
  const { home } = folders;
  let last: Promise<unknown> = Promise.resolve();
  // Worktrees are examined one at a time, because all of those sandboxes have the same folders.
  const enqueue = (work: () => Promise<void>): void => void (last = last.then(work).catch(() => {}));
  let hours = 0;
  const cleanUp = (): void => {
    const isDaily = hours++ % 24 === 0;
    const { files, forks, turns, reviews, pullRequests } = home;
    if (isDaily) for (const folder of [files, forks, turns, reviews, pullRequests]) removeOldFiles(folder);
    enqueue(() => cleanUpThreads(folders, ports, isDaily ? Infinity : DAY_MS + 2 * HOUR_MS));
    if (isDaily) enqueue(() => pruneSnapshots(home).then(() => tidyObjectStores(home)));
  };
  const timer = setInterval(cleanUp, HOUR_MS);
  cleanUp();
  return {
    releaseWorktree: (threadId) => enqueue(() => removeIdleWorktree(folders, threadId, { isInUse: ports.isInUse })),
    stop: () => clearInterval(timer),
  };
}

/** It skips the threads that have been idle for over `longestIdleMs`. What cannot be removed now is tried again later. */
export async function cleanUpThreads(
  folders: PrivateFolders,
  ports: WorktreePorts,
  longestIdleMs: number = Infinity,
): Promise<void> {
  const { home } = folders;
  for (const { threadId, usedAt } of listRecords(home)) {
    const idleMs = Date.now() - usedAt;
    if (idleMs < DAY_MS || idleMs > longestIdleMs) continue;
    await removeIdleWorktree(folders, threadId, ports).catch(() => {});
    for (const folder of idleMs >= TEMPORARY_RETENTION_MS ? Object.values(sandboxFolders({ home, threadId })) : [])
      if (!ports.isInUse(threadId)) await deleteFolder(folder).catch(() => {});
  }
  for (const { name } of entriesOf(home.worktrees))
    if (name.endsWith(REMOVED)) await deleteFolder(join(home.worktrees, name)).catch(() => {});
}

function removeOldFiles(root: string): void {
  mkdirSync(root, { recursive: true });
  for (const entry of readdirSync(root, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    if (entry.isFile() && Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) > FILE_RETENTION_MS)
      rmSync(path, { force: true });
  }
}
