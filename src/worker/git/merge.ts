/** Merges a thread's branch into its base. It discards no change, and does not move the user's uncommitted work. */
import { realpathSync } from "node:fs";
import { join } from "node:path";
import type { WorkspaceRecord, Worktree } from "../../host/workspace-records.ts";
import { FILES_LISTED } from "../../protocol/fields.ts";
import type { JobResult } from "../../protocol/jobs.ts";
import { describeError } from "../../protocol/text.ts";
import { readStatus } from "./changes.ts";
import { checkOut } from "./checkout.ts";
import { currentSandbox, withGitInVariant } from "./confinement.ts";
import { gitOutside } from "./outside.ts";
import { displayPath } from "./quoted-paths.ts";
import { withRepositoryLock } from "./repository-lock.ts";
import { git, splitNul, tryGit } from "./run.ts";
import { describeOperation, operationInProgress } from "./state.ts";

function worktreeOf({ worktree }: WorkspaceRecord): Worktree {
  if (worktree) return worktree;
  throw new Error("this thread has no branch of its own. Start a task with /pi worktree:True to get one.");
}

/** Merge begins with nothing uncommitted, so this discards only the merge and the attempts to resolve it. */
export async function abortMerge(record: WorkspaceRecord): Promise<JobResult<"abort-merge">> {
  const { path } = worktreeOf(record);
  const wasMerging = operationInProgress(path) === "merge";
  if (wasMerging) await checkOut(record, () => git(path, ["merge", "--abort"]));
  return { kind: "merge-aborted", wasMerging };
}

/**
 * Merges the base branch into the worktree, where any conflict stays, and then fast-forwards the base to the result.
 */
export async function merge(record: WorkspaceRecord, signal: AbortSignal): Promise<JobResult<"merge">> {
  const { path, base } = worktreeOf(record);
  const ref = `refs/heads/${base}`;
  return withRepositoryLock(record.project.folder, async () => {
    const operation = operationInProgress(path);
    if (operation === "merge")
      throw new Error(
        "the last merge is unfinished. Use /diff, and press Commit once its conflicts are resolved, or Abort merge.",
      );
    if (operation) throw new Error(describeOperation(operation));
    if ((await readStatus(path)).changed.length > 0)
      throw new Error("there are uncommitted changes. Press Commit first.");
    if ((await tryGit(path, ["rev-parse", "--verify", ref])) === null)
      throw new Error(`its base branch ${base} is gone. Push this branch, or create ${base} again.`);
    if ((await git(path, ["rev-list", "--count", `${ref}..HEAD`])) === "0")
      return { kind: "merged", base, isUnchanged: true };
    const mergeBase = (): Promise<string> => git(path, ["merge", "--ff", "--no-edit", ref], { signal });
    try {
      const needsMoreRights = (await findProtectedChanges(path, `HEAD...${ref}`)).length > 0;
      await (needsMoreRights ? checkOut(record, mergeBase) : mergeBase());
    } catch (error) {
      const files = (await readStatus(path)).conflicted.slice(0, FILES_LISTED).map(displayPath);
      if (files.length === 0) throw error;
      return { kind: "conflict", base, files };
    }
    await fastForward(path, ref, await git(path, ["rev-parse", "HEAD"]));
    return { kind: "merged", base };
  });
}

async function fastForward(path: string, ref: string, to: string): Promise<void> {
  const checkout = await gitOutside(path, ["for-each-ref", "--format=%(worktreepath)", ref]);
  if (checkout === "") {
    await git(path, ["fetch", "--quiet", ".", `${to}:${ref}`]);
    return;
  }
  await withGitInVariant({ root: checkout, folder: checkout }, async () => {
    const [blocked] = await findProtectedChanges(checkout, `HEAD..${to}`);
    if (blocked !== undefined) {
      throw new Error(
        `this branch changes ${blocked}, which git or pi would run outside the sandbox. Review it, and merge it on the machine or push it.`,
      );
    }
    try {
      await git(checkout, ["merge", "--ff-only", "--no-autostash", "--no-overwrite-ignore", to]);
    } catch (error) {
      const cause = `nothing was changed in ${checkout}, where work may be in the way: commit or stash it there, and press Run.`;
      throw new Error(`${cause} ${describeError(error)}`, { cause: error });
    }
  });
}

/** The files that `range` changes and that the sandbox protects. git would fail at the first, with its work half done. */
async function findProtectedChanges(root: string, range: string): Promise<string[]> {
  const sandbox = currentSandbox();
  if (!sandbox) return [];
  const paths = splitNul(await git(root, ["diff", "--name-only", "--no-renames", "-z", range]));
  const realRoot = realpathSync(root);
  return sandbox.findUnwritable(paths.map((path) => join(realRoot, path)));
}
