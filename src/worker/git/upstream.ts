/** The branch on a remote to which a thread pushes, and which of its commits are the thread's own. */
import { gitOutside } from "./outside.ts";
import { listRemoteRefs } from "./remotes.ts";
import { isAncestor } from "./run.ts";
import type { ThreadRepository } from "./thread-repository.ts";

export interface RemoteBranch {
  /** A remote's name, or the address of a fork. */
  readonly remote: string;
  readonly branch: string;
}

/** git allows no colon in a remote's name. */
export function isAddress(remote: string): boolean {
  return remote.includes(":");
}

/** What the worktree calls a branch on a remote, such as `origin/main`. A fork has no remote, and goes by `fork`. */
export function trackingName({ remote, branch }: RemoteBranch): string {
  return `${isAddress(remote) ? "fork" : remote}/${branch}`;
}

export function trackingRef(remoteBranch: RemoteBranch): string {
  return `refs/remotes/${trackingName(remoteBranch)}`;
}

/** Returns null if the thread pushes under its branch's own name. */
export function trackingRefOf({ state: { upstream } }: ThreadRepository): string | null {
  return upstream ? trackingRef(upstream) : null;
}

/** The thread's upstream, unless the worktree has gone on to a branch that it is not meant for. */
export function upstreamFor(
  { state: { upstream }, worktree }: ThreadRepository,
  checkedOut: string,
): RemoteBranch | null {
  if (!upstream) return null;
  const { remote, branch, local = worktree.branch } = upstream;
  return [local, branch].includes(checkedOut) ? { remote, branch } : null;
}

/** Asks the address to which a push goes, which can differ from the one that is fetched. Null if it has no such branch. */
export async function findRemoteTip(
  root: string,
  { remote, branch }: RemoteBranch,
  signal: AbortSignal,
): Promise<string | null> {
  const addressOf = async (...flags: string[]): Promise<string> =>
    isAddress(remote) ? remote : gitOutside(root, ["remote", "get-url", ...flags, "--", remote]);
  const [address, ref] = [await addressOf("--push"), `refs/heads/${branch}`];
  const refs = await listRemoteRefs(root, address === (await addressOf()) ? remote : address, signal, [ref]);
  return refs.find(({ name }) => name === ref)?.id ?? null;
}

/** Whether replacing `there`, the branch's commit on the remote, with `commit` would drop only the thread's own commits. */
export async function replacesOnlyOwnCommits(
  { path, state }: ThreadRepository,
  { branch, commit }: { readonly branch: string; readonly commit: string },
  there: string,
): Promise<boolean> {
  const others = state.othersCommits[branch];
  if (!Object.values(state.pushedCommits).includes(there)) return false;
  return others === undefined || (await isAncestor(path, others, commit));
}

/** `there` is the commit that the remote had for the branch before the push. */
export function recordPushedCommit(
  repository: ThreadRepository,
  { remote, branch, commit }: RemoteBranch & { readonly commit: string },
  there: string | null,
): void {
  const { pushedCommits, othersCommits } = repository.state;
  const isOthers = there !== null && !Object.values(pushedCommits).includes(there);
  repository.update({
    pushedCommits: { ...pushedCommits, [`${remote}/${branch}`]: commit },
    ...(isOthers && { othersCommits: { ...othersCommits, [branch]: there } }),
  });
}
