/** Clean up: removes the worktree and its branch. The supervisor then closes the session, which has lost its folder. */
import { existsSync } from "node:fs";
import type { JobHandler } from "../pi/job-runner.ts";
import { cleanUpWorktree, keptEvent } from "../session/worktree-clean-up.ts";

export const handle: JobHandler<"clean-up"> = async ({ discard }, { workspace, inform }) => {
  const { worktree, project } = workspace.record;
  if (!worktree) throw new Error("this thread has no worktree.");
  if (!existsSync(worktree.path)) return { branch: worktree.branch, wasGone: true };
  await workspace.changes.refresh();
  const outcome = await cleanUpWorktree(workspace, {
    discard,
    isInUse: () => false,
    save: (next) => workspace.update({ worktree: next }),
  });
  if (outcome.kind === "kept") inform(keptEvent(outcome.work));
  if (outcome.kind !== "removed") {
    const [first] = outcome.kind === "kept" ? outcome.work.items : [];
    const cause =
      discard === undefined
        ? `the worktree has work that exists only there: ${first}`
        : "the worktree has changed since";
    throw new Error(`nothing was removed, because ${cause}.`);
  }
  process.chdir(project.folder);
  return { branch: worktree.branch, isBranchKept: outcome.isBranchKept };
};
