/** `/diff`: the thread's changes. In a worktree they are against the base branch, and elsewhere against the last commit. */
import { compareTrees } from "../git/compare.ts";
import { readWorkState } from "../git/diff.ts";
import { refuseTooManyNewFiles } from "../git/new-files.ts";
import { git } from "../git/run.ts";
import { isOwnChange } from "../git/state.ts";
import { diffResult } from "../pi/diff-result.ts";
import type { JobHandler } from "../pi/job-runner.ts";

export const handle: JobHandler<"diff"> = async (_input, context) => {
  const { workspace, signal } = context;
  await refuseTooManyNewFiles(workspace.record.folder);
  await workspace.changes.refresh();
  const state = await readWorkState(workspace, signal);
  const { root, from, to } = state;
  const isOwn = (path: string): boolean => isOwnChange(workspace.record, path);
  const comparison = await compareTrees((args) => git(root, args, { signal }), from, to, isOwn);
  return diffResult(context, state, comparison, { kind: "commit", commit: from });
};
