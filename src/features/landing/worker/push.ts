/**
 * Pushes a thread's work when a person has pressed a button. For a sandboxed thread, the `pre-push` hook runs inside,
 * and the push itself runs in the user's repository.
 */
import type { ResultOf } from "../../../protocol/contract.ts";
import { FinalError } from "../../../protocol/final-error.ts";
import { describeError } from "../../../protocol/text.ts";
import { currentSandbox } from "../../../worker/git/confinement.ts";
import { type GitLayout, requireGitLayout } from "../../../worker/git/layout.ts";
import { tryGitOutside } from "../../../worker/git/outside.ts";
import { exportObjects, OBJECT_ID, refuseUnpushedSubmodules } from "../../../worker/git/publish.ts";
import {
  checkPushForSecrets,
  describePush,
  type Push,
  pushFromProject,
  type PushOptions,
  refuseUntrustedPush,
} from "../../../worker/git/push.ts";
import { knownDefaultBranch, remoteFor } from "../../../worker/git/remotes.ts";
import { currentBranch, git, isAncestor, tryGit } from "../../../worker/git/run.ts";
import { repositoryOf, type ThreadPlace, type ThreadRepository } from "../../../worker/git/thread-repository.ts";
import {
  findRemoteTip,
  isAddress,
  recordPushedCommit,
  type RemoteBranch,
  replacesOnlyOwnCommits,
  trackingName,
  trackingRef,
  upstreamFor,
} from "../../../worker/git/upstream.ts";
import { fingerprintOf, type WorkState } from "../../review/worker/api.ts";
import type { jobs, Rejection } from "../contract.ts";

export type Pushed = Omit<Extract<ResultOf<typeof jobs.push>, { kind: "pushed" }>, "shown" | "check"> & {
  readonly commit: string;
};

/** The remote's branch has commits that the worktree lacks, and that the thread can merge. */
export class BehindRemoteError extends Error {
  readonly remoteBranch: RemoteBranch;
  /** The worktree had some of those commits, before its history was rewritten. */
  readonly isRewritten: boolean;

  constructor({ remote, branch }: RemoteBranch, isRewritten: boolean) {
    super(`nothing was pushed, because ${branch} on ${remote} has commits that this branch lacks.`);
    this.remoteBranch = { remote, branch };
    this.isRewritten = isRewritten;
  }
}

/** Turns a push that someone else's commits are in the way of into the result that offers to merge them. */
export async function orRejection(state: WorkState, pushing: Promise<Pushed>): Promise<Pushed | Rejection> {
  try {
    return await pushing;
  } catch (error) {
    if (!(error instanceof BehindRemoteError)) throw error;
    const { remoteBranch, isRewritten } = error;
    return { kind: "rejected", source: trackingName(remoteBranch), isRewritten, shown: await fingerprintOf(state) };
  }
}

interface Destination extends RemoteBranch {
  readonly checkedOut: string;
  /** The remote of the thread's base. It differs from `remote` if the thread pushes to a fork. */
  readonly baseRemote: string;
}

/** Where Push sends the branch that is checked out in `root`. */
export async function findDestination(place: ThreadPlace, root: string, signal: AbortSignal): Promise<Destination> {
  const repository = repositoryOf(place);
  const checkedOut = await currentBranch(root);
  if (checkedOut === null) throw new FinalError("the folder is on no branch. Ask pi to switch to one.");
  const remote = await remoteFor(place.record.project.folder, repository?.worktree.base ?? checkedOut);
  if (remote === null) throw new Error("the repository has no remote. Add one in the project's folder on the machine.");
  const chosen = repository
    ? await chooseBranch(repository, remote, checkedOut, signal)
    : { remote, branch: checkedOut };
  return { ...chosen, checkedOut, baseRemote: remote };
}

/** Like `findDestination`, but with the name that a person has chosen. Throws if the thread may not push there. */
export async function requireDestination(
  place: ThreadPlace,
  root: string,
  signal: AbortSignal,
  newName?: string,
): Promise<Destination> {
  const [usual, repository] = [await findDestination(place, root, signal), repositoryOf(place)];
  const destination = newName === undefined ? usual : { ...usual, remote: usual.baseRemote, branch: newName };
  if (repository) refuseUntrustedPush(repository, destination.remote);
  return destination;
}

/** The Push button. It pushes the last commit of `state`. `newName` is a branch on the base's remote, which becomes a worktree's upstream. */
export async function push(
  place: ThreadPlace,
  state: WorkState,
  options: PushOptions,
  newName?: string,
): Promise<Pushed> {
  const { root, head: commit, own } = state;
  const { signal, onStderr } = options;
  const repository = repositoryOf(place);
  const project = requireGitLayout(place.record.project.folder);
  const { checkedOut, baseRemote, remote, branch } = await requireDestination(place, root, signal, newName);
  if (!OBJECT_ID.test(commit) || (await tryGit(root, ["rev-parse", "--verify", "HEAD"])) === null)
    throw new FinalError("the branch has no commit.");
  const wanted = { remote, branch, commit };
  if (!repository && (await isDefaultBranch(project, wanted))) {
    const question = { ...(await describePush(project, wanted, null)), isDefaultBranch: true };
    if (question.commitCount > 0 && !(await options.confirm(question))) throw new Error("nothing was pushed.");
  }

  if (repository) await refuseUnpushedSubmodules(repository, commit);
  if (repository) await exportObjects(repository, [commit], "project", options.signal);
  await checkPushForSecrets(project, repository, wanted, options);
  const there = repository && (await findRemoteTip(project.root, wanted, signal));
  const lease = repository && there ? await leaseForRewrite(repository, wanted, there, options) : [];
  if ((await git(root, ["rev-parse", `refs/heads/${checkedOut}`])) !== commit)
    throw new FinalError("nothing was pushed, because the branch moved just now. Use /diff again.");
  const source = `refs/heads/${checkedOut}`;
  const args = ["--porcelain", "--no-follow-tags", ...lease, "--", remote, `${source}:refs/heads/${branch}`];
  const send = async (): Promise<string> => {
    if (!currentSandbox()) return git(root, ["push", ...args], { signal, onStderr, explainsOnStdout: true });
    // A dry run calls the hook exactly as the push would. The sandbox cannot reach a fork, so the hook is then given the
    // same commits for the base's remote.
    const forFork = ["--porcelain", "--no-follow-tags", "--", baseRemote, `+${source}:${repository?.branchRef}`];
    await git(root, ["push", "--dry-run", ...(isAddress(remote) ? forFork : args)], { signal, explainsOnStdout: true });
    return pushFromProject(project, wanted, lease, options);
  };
  const report = await send().catch((error: unknown) => {
    throw explainRejection(error, wanted, repository !== null);
  });
  if (repository) await recordPush(repository, wanted, { local: checkedOut, there, isNamed: newName !== undefined });
  return { kind: "pushed", ...wanted, left: own.length, isUnchanged: /^=\t/m.test(report) };
}

/**
 * `there` is the branch's commit on the remote. After an undo, an amend or a rebase, the worktree lacks commits that the
 * thread has pushed. A person can agree to replace those, and only those.
 */
async function leaseForRewrite(
  repository: ThreadRepository,
  wanted: Push,
  there: string,
  options: PushOptions,
): Promise<string[]> {
  const { path, project, state } = repository;
  if (await isAncestor(path, there, wanted.commit)) return [];
  if (!(await replacesOnlyOwnCommits(repository, wanted, there))) {
    const earlier = state.pushedCommits[`${wanted.remote}/${wanted.branch}`] ?? state.start;
    throw new BehindRemoteError(wanted, !(await isAncestor(path, earlier, wanted.commit)));
  }
  if (!(await options.confirm(await describePush(project, wanted, there)))) throw new Error("nothing was pushed.");
  return [`--force-with-lease=refs/heads/${wanted.branch}:${there}`];
}

/** The error has the end of git's output. With `--porcelain`, that has the reason for each rejected reference. */
function explainRejection(cause: unknown, wanted: Push, isWorktree: boolean): unknown {
  const [{ remote, branch }, said] = [wanted, describeError(cause)];
  const [, by = "", reason = ""] = /\[(remote )?rejected\] \((.*)\)/.exec(said) ?? [];
  if (reason === "") return cause;
  if (by === "") {
    const behind = new BehindRemoteError(wanted, false);
    const fix = `Run \`git pull --no-rebase ${remote} ${branch}\` in the project's folder, and push again from /diff.`;
    return isWorktree ? behind : new FinalError(`${behind.message} ${fix}`);
  }
  const printed = [...said.matchAll(/(?:^|said: )remote: *(.*\S)/gm)].map(([, line]) => ` ${line}`).join("");
  const fix = "Ask pi to fix what it names, or use Open PR from another branch.";
  return new Error(`${remote} refused ${branch} (${reason}).${printed} ${fix}`, { cause });
}

/** A branch that pi has created is pushed under its own name. Work on any other branch goes where the thread's does. */
async function chooseBranch(
  repository: ThreadRepository,
  remote: string,
  checkedOut: string,
  signal: AbortSignal,
): Promise<RemoteBranch> {
  const { project, worktree, state } = repository;
  const [upstream, same] = [upstreamFor(repository, checkedOut), { remote, branch: checkedOut }];
  if (upstream) return upstream;
  if (checkedOut === worktree.branch || state.pushedBranches.includes(checkedOut)) return same;
  const ref = `refs/heads/${checkedOut}`;
  const isTaken =
    ref in state.givenRefs ||
    checkedOut.startsWith("tiller/") ||
    checkedOut === worktree.base ||
    (await tryGitOutside(project.root, ["check-ref-format", ref])) === null ||
    (await findRemoteTip(project.root, same, signal)) !== null;
  return isTaken ? (upstreamFor(repository, worktree.branch) ?? { remote, branch: worktree.branch }) : same;
}

async function isDefaultBranch({ root }: GitLayout, { remote, branch }: Push): Promise<boolean> {
  const known = await knownDefaultBranch(root, remote);
  return known === null ? ["main", "master"].includes(branch) : known === branch;
}

async function recordPush(
  repository: ThreadRepository,
  pushed: Push,
  { local, there, isNamed }: { readonly local: string; readonly there: string | null; readonly isNamed: boolean },
): Promise<void> {
  const { path, worktree, state } = repository;
  const { remote, branch, commit } = pushed;
  recordPushedCommit(repository, pushed, there);
  if (isNamed) repository.update({ upstream: { remote, branch, ...(local !== worktree.branch && { local }) } });
  const isThreads = branch === (upstreamFor(repository, worktree.branch) ?? worktree).branch;
  if (isThreads) repository.update({ wasPushed: true });
  else repository.update({ pushedBranches: [...new Set([...state.pushedBranches, branch])] });
  await tryGit(path, ["update-ref", trackingRef(pushed), commit]);
  if ((local === branch || upstreamFor(repository, local)) && !isAddress(remote))
    await tryGit(path, ["branch", `--set-upstream-to=${remote}/${branch}`]);
}
