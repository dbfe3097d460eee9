/** Creates a thread's worktree, with the files that it needs before pi can open a session in it. */
import type { Worktree } from "../../host/workspace-records.ts";
import { describeError } from "../../protocol/text.ts";
import { fetchBase, findBaseWarnings } from "../git/base.ts";
import { withRepositoryLock } from "../git/repository-lock.ts";
import { applyChange, writeChange } from "../git/restore.ts";
import { listUpdates } from "../git/restore-plan.ts";
import { takeSnapshot } from "../git/snapshots.ts";
import { ensureWorktree, isWorktreeComplete } from "../git/worktree.ts";
import { copyIncludedFiles } from "../git/worktree-includes.ts";
import type { ChangeTracker, TrackedWorkspace } from "./change-tracker.ts";

export async function prepareWorktree(
  workspace: TrackedWorkspace & { readonly changes: ChangeTracker },
  planned: Worktree,
  warn: (cause: string) => void,
): Promise<void> {
  const { folder: projectFolder, base: usualBase } = workspace.record.project;
  let worktree = planned;
  if (!isWorktreeComplete(planned)) {
    // Nothing is stored until the base is known to exist, so that a thread with a mistyped one can be started again.
    const mustFetch = planned.fetchesBase && planned.start === "";
    const start =
      mustFetch && (await withRepositoryLock(projectFolder, () => fetchBase(projectFolder, planned.base, warn)));
    worktree = { ...planned, ...start, setup: "pending" };
    workspace.update({ worktree });
  }
  await ensureWorktree(workspace.record);
  const isChosen =
    planned.tree !== null || planned.snapshot !== undefined || (planned.fetchesBase && planned.base === usualBase);
  // This asks the remote, which must not delay the first message.
  if (worktree.start && !isChosen)
    void findBaseWarnings(projectFolder, worktree).then(
      (warnings) => warnings.forEach(warn),
      () => {},
    );
  const { repository } = workspace.changes;
  if (worktree.snapshot && repository) {
    const updates = await listUpdates(
      repository,
      (await takeSnapshot(repository, false)).snapshot.tree,
      worktree.snapshot,
    );
    await applyChange(repository, await writeChange(repository, updates));
  }
  if (worktree.setup === "pending") {
    const warning = await copyIncludedFiles(projectFolder, worktree.path).catch(
      (error: unknown) => `The files that .worktreeinclude names could not all be copied: ${describeError(error)}`,
    );
    if (warning !== null) warn(warning);
  }
  // The worktree is only created again after it was merged and removed, and must then start at the base's new tip.
  if (worktree.start) workspace.update({ worktree: { ...worktree, start: "", tree: null, snapshot: undefined } });
}
