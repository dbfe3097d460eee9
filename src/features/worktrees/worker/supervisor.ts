/**
 * Has worktrees prepared for new threads, and removes those of idle threads. A worktree that is kept for its work gives
 * up its disposable files, and its thread is told once why it is kept.
 */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { deleteFolder, entriesOf, REMOVED } from "../../../host/paths.ts";
import { listRecords, readRecord, readRecordIfIntact, recordUsedAt } from "../../../host/workspace-records.ts";
import type { Contribution } from "../../../protocol/contract.ts";
import type { InfoEvent } from "../../../protocol/events.ts";
import { defineSupervisorFeature } from "../../../worker/feature-api/supervisor.ts";
import { withGitIn } from "../../../worker/git/confinement.ts";
import { repositoryOf } from "../../../worker/git/thread-repository.ts";
import { isWorktreeComplete, prepareGitFolder } from "../../../worker/git/worktree.ts";
import { openSandbox } from "../../../worker/sandbox/open.ts";
import { type PrivateFolders, SANDBOX_EXPIRING_MS } from "../../../worker/sandbox/spec.ts";
import { RecordStore } from "../../../worker/workspace/record.ts";
import { withCurrentSettings } from "../../../worker/workspace/workspace.ts";
import { contract } from "../contract.ts";
import type { WorktreeCalls } from "./calls.ts";
import { preparationOf } from "./preparation.ts";

const HOUR_MS = 60 * 60_000;
const DAY_MS = 24 * HOUR_MS;

export const worktrees = defineSupervisorFeature(contract, {
  jobsWithoutSession: {
    // A session would create the worktree again, only for Clean up to remove it.
    "clean-up"(_input, home, threadId) {
      const worktree = readRecordIfIntact(home, threadId)?.worktree;
      return worktree && !existsSync(worktree.path) ? { branch: worktree.branch, wasGone: true } : undefined;
    },
  },
  calls: (supervisor): WorktreeCalls => ({ requestWorktree: (request) => preparationOf(supervisor).request(request) }),
  // A worktree is looked at within an hour of becoming idle for a day, and from then on once a day.
  async cleanUp(supervisor, { isDaily }) {
    preparationOf(supervisor).removeUnwanted();
    await cleanUpThreads(supervisor.machine, supervisor, isDaily ? Infinity : DAY_MS + 2 * HOUR_MS);
  },
  onAbandoned: ({ machine, isInUse, contributions }, threadId) =>
    removeIdleWorktree(machine, threadId, { isInUse, contributions }),
});

/** The thread's session may start meanwhile, and must have its sandbox's folders to itself. */
const SANDBOX_NAME = "housekeeping";

interface WorktreePorts {
  readonly isInUse: (threadId: string) => boolean;
  readonly contributions?: readonly Contribution[];
  /** Resolves to false if the thread did not get the events. Without it, nothing is reported. */
  readonly deliver?: (threadId: string, events: readonly InfoEvent[]) => Promise<boolean>;
}

async function removeIdleWorktree(folders: PrivateFolders, threadId: string, ports: WorktreePorts): Promise<void> {
  const { home, projects = [] } = folders;
  const [stored, usedAt] = [readRecord(home, threadId), recordUsedAt(home, threadId)];
  const place = stored && { home, threadId, record: withCurrentSettings(stored, projects) };
  const repository = place && repositoryOf(place);
  // Writing the record restores its time only to within a rounding error.
  const isInUse = (): boolean => ports.isInUse(threadId) || Math.abs(recordUsedAt(home, threadId) - usedAt) > 1;
  if (!stored || !place || !repository || !isWorktreeComplete(repository) || isInUse()) return;
  // This brings in the snapshots' code, which the supervisor otherwise never needs.
  const { cleanUpWorktree, keptEvent } = await import("./clean-up.ts");
  const { disposeOfFiles } = await import("./disposal.ts");
  await prepareGitFolder(repository);
  const sandbox = await openSandbox(folders, place, undefined, SANDBOX_NAME);
  const { worktreeRecord } = new RecordStore(home, threadId, stored, usedAt);
  const outcome = await withGitIn(sandbox, async () => {
    const cleaned = await cleanUpWorktree(place, { isInUse, worktreeRecord, contributions: ports.contributions ?? [] });
    const idleMs = Date.now() - usedAt;
    const options = {
      isInUse,
      project: place.record.project,
      losesHome: !!sandbox && idleMs >= SANDBOX_EXPIRING_MS,
    };
    if (cleaned.kind === "kept" && idleMs >= DAY_MS)
      await disposeOfFiles(repository, worktreeRecord, options).catch(() => {});
    return cleaned;
  }).finally(() => sandbox?.close());
  if (outcome.kind !== "kept" || repository.state.isWorkReported) return;
  if (await ports.deliver?.(threadId, [keptEvent(outcome.work)])) repository.update({ isWorkReported: true });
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
