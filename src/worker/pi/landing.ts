/** What `/diff` and the buttons under it have in common. A button whose diff is out of date shows the new one, and does nothing else. */
import type { JobResult } from "../../protocol/jobs.ts";
import { checkCommit, commit, type Committed } from "../git/commit.ts";
import { compareTrees, withLargeFiles } from "../git/compare.ts";
import { readWorkState, type WorkState } from "../git/diff.ts";
import { refuseTooManyNewFiles } from "../git/new-files.ts";
import { git } from "../git/run.ts";
import { requireScope } from "../git/scope.ts";
import { fingerprintOf, isAsShown } from "../git/shown.ts";
import { isOwnChange } from "../git/state.ts";
import { confirmCommitSecrets, type ConfirmSecrets } from "../secrets/added.ts";
import { diffResult } from "./diff-result.ts";
import type { JobContext } from "./job-runner.ts";

export async function readCurrentWork({ workspace, signal }: JobContext): Promise<WorkState> {
  await refuseTooManyNewFiles(requireScope(workspace));
  await workspace.changes.refresh();
  return readWorkState(workspace, signal);
}

/** In a worktree the changes are against the base branch, and elsewhere against the last commit. */
export async function showWork(context: JobContext, state: WorkState): Promise<JobResult<"diff">> {
  const { workspace, signal } = context;
  const { root, from, to, large } = state;
  const isOwn = (path: string): boolean => isOwnChange(workspace.record, path);
  // This comes first, so that a large file which changes meanwhile makes the buttons out of date.
  const shown = await fingerprintOf(state);
  const { files, patch } = await compareTrees((args) => git(root, args, { signal }), from, to, isOwn);
  const comparison = { files: withLargeFiles(files, large, isOwn), patch };
  return { ...(await diffResult(context, state, comparison, { kind: "commit", commit: from })), shown };
}

/** Returns null if the work is still as the button's message showed it. */
export async function showIfChanged(
  context: JobContext,
  state: WorkState,
  shown: string,
): Promise<JobResult<"diff"> | null> {
  return (await isAsShown(state, shown, context.workspace.record.worktree !== null)) ? null : showWork(context, state);
}

export async function commitWork(
  { workspace, signal, ask }: JobContext,
  state: WorkState,
  message: string,
  confirm: ConfirmSecrets = async (question) => (await ask(question))?.button === "yes",
): Promise<Committed> {
  await checkCommit(state);
  const { root, head, to: tree, own: paths, summary } = state;
  const parents = summary.isMerging ? ([head, "MERGE_HEAD"] as const) : ([head] as const);
  await confirmCommitSecrets((args, more) => git(root, args, { ...more, signal }), { parents, tree, paths }, confirm);
  const options = { isShared: !workspace.record.worktree, message, signal };
  return workspace.changes.trackJob(() => commit(state, options)).finally(() => workspace.upkeep?.publish());
}
