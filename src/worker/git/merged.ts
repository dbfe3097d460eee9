/** Whether a worktree's commits have reached its base. */
import { findBaseTips } from "./base.ts";
import { splitLines } from "./quoted-paths.ts";
import { isAncestor, tryGit } from "./run.ts";
import type { ThreadRepository } from "./thread-repository.ts";

const COMMITS_SEARCHED = 200;

/** Whether the base, here or on a remote, has the commit. */
export async function isMerged(repository: ThreadRepository, commit: string): Promise<boolean> {
  for (const target of await findBaseTips(repository))
    if (await isMergedInto(repository.path, commit, target)) return true;
  return false;
}

/** Whether `target` has the commit itself or all of its changes, as after a squash merge. */
export async function isMergedInto(path: string, commit: string, target: string): Promise<boolean> {
  if (await isAncestor(path, commit, target)) return true;
  // The first commit since the fork that absorbs the branch is the squashed one. Later ones may change the same lines.
  const later = await tryGit(path, ["log", "--first-parent", "--reverse", "--format=%H %T", `${commit}..${target}`]);
  for (const line of splitLines(later ?? "").slice(0, COMMITS_SEARCHED)) {
    const [candidate = "", tree] = line.split(" ");
    if ((await tryGit(path, ["merge-tree", "--write-tree", candidate, commit])) === tree) return true;
  }
  return false;
}
