/** Moves a worktree that is clean and merged to the latest commit of its base, so that a long-lived thread stays current. */
import { refreshRemoteBase } from "./base.ts";
import { readStatus } from "./changes.ts";
import { isMergedInto } from "./merged.ts";
import { resolveInWorktree } from "./publish.ts";
import { displayPath, splitLines } from "./quoted-paths.ts";
import { currentBranch, git, isAncestor } from "./run.ts";
import { operationInProgress } from "./state.ts";
import type { ThreadRepository } from "./thread-repository.ts";
import { nextBranchName } from "./worktree.ts";

export interface Followed {
  /** It is a new name if the old branch was pushed and then squashed, because new work could not be pushed to that. */
  readonly branch: string;
  readonly changedFiles: readonly string[];
}

/** Pairs of a worktree's commit and a base's commit that lacks it. Looking for a squashed commit can take seconds. */
const unmerged = new Set<string>();

/** Whether the worktree has nothing uncommitted, and is on its own branch. */
export async function isClean({ path, worktree }: ThreadRepository): Promise<boolean> {
  if (operationInProgress(path) || (await currentBranch(path)) !== worktree.branch) return false;
  const { changed, nested } = await readStatus(path);
  return changed.length + nested.length === 0;
}

/** Whether the user has amended, rebased or reset the base, so that `tip` lacks the commit at which the thread began. */
export async function isBaseRewritten({ path, worktree, state }: ThreadRepository, tip: string): Promise<boolean> {
  if (worktree.fetchesBase || state.isStartRemote || !state.start || (await isAncestor(path, state.start, tip)))
    return false;
  // If the user has taken back a Merge, the commits that the base lacks are this thread's work.
  return state.merged === "" || isMergedInto(path, state.merged, tip);
}

/** Returns null if the worktree stays where it is. Call `syncFromProject` first. */
export async function followBase(repository: ThreadRepository, mayAskRemote: boolean): Promise<Followed | null> {
  const { path, worktree, baseRef, state } = repository;
  const head = await resolveInWorktree(repository, "HEAD");
  const local = worktree.fetchesBase ? undefined : state.givenRefs[baseRef];
  // A branch that was pushed may have been merged on the remote.
  const asksRemote = mayAskRemote && (worktree.fetchesBase === true || state.wasPushed);
  if (head === null || (!asksRemote && (local ?? head) === head) || !(await isClean(repository))) return null;
  const ifAhead = async (tip: string | null | undefined): Promise<string | null> => {
    if (!tip || unmerged.has(head + tip) || (await isAncestor(path, tip, head))) return null;
    if (await isMergedInto(path, head, tip)) return tip;
    unmerged.add(head + tip);
    return null;
  };
  const isRewritten = local !== undefined && head === state.start && (await isBaseRewritten(repository, local));
  const tip =
    (isRewritten ? local : await ifAhead(local)) ??
    (asksRemote ? await ifAhead(await refreshRemoteBase(repository)) : null);
  if (tip === null) return null;
  const needsNewName = state.wasPushed && !(await isAncestor(path, head, tip));
  const branch = needsNewName ? nextBranchName(repository) : worktree.branch;
  await git(path, ["checkout", "--quiet", "--no-overwrite-ignore", "--no-track", "-B", branch, tip, "--"]);
  if (needsNewName) await git(path, ["branch", "--delete", "--force", worktree.branch]);
  repository.update({
    start: tip,
    isStartRemote: tip !== local,
    ...(needsNewName && { published: "", wasPushed: false }),
  });
  const changedFiles = splitLines(await git(path, ["diff-tree", "-r", "--name-only", head, tip, "--"])).map(
    displayPath,
  );
  return { branch, changedFiles };
}
