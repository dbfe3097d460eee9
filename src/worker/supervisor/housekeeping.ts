/** Removes what the worker no longer needs: old files, snapshots, temporary folders and idle worktrees. */
import { join } from "node:path";
import { measureHome, writeDiskUsage } from "../../host/disk-usage.ts";
import { entriesOf } from "../../host/paths.ts";
import { listRecords } from "../../host/workspace-records.ts";
import { tidyObjectStores } from "../git/object-store.ts";
import { pruneSnapshots } from "../git/snapshot-pruning.ts";
import { deleteFolder, REMOVED } from "../git/worktree-removal.ts";
import type { PrivateFolders } from "../sandbox/spec.ts";
import { removeIdleWorktree, type WorktreePorts } from "./idle-worktrees.ts";
import { removeExpired, truncateServiceLog } from "./retention.ts";

const HOUR_MS = 60 * 60_000;
const DAY_MS = 24 * HOUR_MS;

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
  const stopped = new AbortController();
  // `tiller status` shows these figures where measuring would take too long. A machine at rest keeps its last ones.
  const measure = async (isDaily: boolean): Promise<void> => {
    const isActive = listRecords(home).some(
      ({ threadId, usedAt }) => Date.now() - usedAt < HOUR_MS || ports.isInUse(threadId),
    );
    const usage = isDaily || isActive ? await measureHome(home, stopped.signal) : null;
    if (usage && !stopped.signal.aborted) writeDiskUsage(home, usage);
  };
  let hours = 0;
  const cleanUp = (): void => {
    const isDaily = hours++ % 24 === 0;
    enqueue(async () => truncateServiceLog(home));
    enqueue(() => cleanUpThreads(folders, ports, isDaily ? Infinity : DAY_MS + 2 * HOUR_MS));
    if (isDaily) enqueue(() => removeExpired(home, ports));
    if (isDaily) enqueue(() => pruneSnapshots(home).then(() => tidyObjectStores(home)));
    void last.then(() => measure(isDaily)).catch(() => {});
  };
  const timer = setInterval(cleanUp, HOUR_MS);
  cleanUp();
  return {
    releaseWorktree: (threadId) => enqueue(() => removeIdleWorktree(folders, threadId, { isInUse: ports.isInUse })),
    stop(): void {
      clearInterval(timer);
      stopped.abort();
    },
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
  }
  for (const { name } of entriesOf(home.worktrees))
    if (name.endsWith(REMOVED)) await deleteFolder(join(home.worktrees, name)).catch(() => {});
}
