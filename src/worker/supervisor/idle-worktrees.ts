/** Removes the worktree of a thread that has no session, or tells the thread once why it is kept. */
import { readRecord, recordUsedAt, writeRecord } from "../../host/workspace-records.ts";
import type { InfoEvent } from "../../protocol/events.ts";
import { withGitIn } from "../git/confinement.ts";
import { repositoryOf } from "../git/thread-repository.ts";
import { isWorktreeComplete, prepareGitFolder } from "../git/worktree.ts";
import { openSandbox } from "../sandbox/open.ts";
import type { PrivateFolders } from "../sandbox/spec.ts";
import { withCurrentSettings } from "../session/workspace.ts";
import { cleanUpWorktree, keptEvent } from "../session/worktree-clean-up.ts";
import type { RetentionPorts } from "./retention.ts";

/** The thread's session may start meanwhile, and must have its sandbox's folders to itself. */
const SANDBOX_NAME = "housekeeping";

export interface WorktreePorts extends RetentionPorts {
  /** Resolves to false if the thread did not get the events. Without it, nothing is reported. */
  readonly deliver?: (threadId: string, events: readonly InfoEvent[]) => Promise<boolean>;
}

export async function removeIdleWorktree(
  folders: PrivateFolders,
  threadId: string,
  ports: WorktreePorts,
): Promise<void> {
  const { home, projects = [] } = folders;
  const [stored, usedAt] = [readRecord(home, threadId), recordUsedAt(home, threadId)];
  const place = stored && { home, threadId, record: withCurrentSettings(stored, projects) };
  const repository = place && repositoryOf(place);
  const isInUse = (): boolean => ports.isInUse(threadId) || recordUsedAt(home, threadId) !== usedAt;
  if (!stored || !place || !repository || !isWorktreeComplete(repository) || isInUse()) return;
  await prepareGitFolder(repository);
  const sandbox = await openSandbox(folders, place, undefined, SANDBOX_NAME);
  const outcome = await withGitIn(sandbox, () =>
    cleanUpWorktree(place, {
      isInUse,
      save: (worktree) => writeRecord(home, threadId, { ...stored, worktree }, usedAt),
    }),
  ).finally(() => sandbox?.close());
  if (outcome.kind !== "kept" || repository.state.isWorkReported) return;
  if (await ports.deliver?.(threadId, [keptEvent(outcome.work)])) repository.update({ isWorkReported: true });
}
