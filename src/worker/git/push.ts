/**
 * Pushes a thread's commits from the user's repository, so that the address and the credentials are always the user's.
 */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { entriesOf } from "../../host/paths.ts";
import type { Question } from "../../protocol/dialogs.ts";
import { confirmPushSecrets, type ConfirmSecrets } from "../secrets/patch.ts";
import { withGitIn } from "./confinement.ts";
import type { GitLayout } from "./layout.ts";
import { gitOutside, refuseLinkedRefs, tryGitOutside } from "./outside.ts";
import { exportObjects, refuseUnpushedSubmodules } from "./publish.ts";
import { splitLines } from "./quoted-paths.ts";
import { git, type GitOptions } from "./run.ts";
import type { ThreadRepository } from "./thread-repository.ts";
import { findRemoteTip, isAddress, recordPushedCommit, replacesOnlyOwnCommits } from "./upstream.ts";

export type PushQuestion = Extract<Question, { kind: "push" | "secret" }>;

export interface PushOptions {
  readonly signal: AbortSignal;
  /** Resolves to true if a person agrees. */
  confirm(question: PushQuestion): Promise<boolean>;
  /** Receives what the remote has printed, such as a link for a pull request. */
  readonly onStderr?: ((text: string) => void) | undefined;
}

export interface Push {
  readonly remote: string;
  readonly branch: string;
  readonly commit: string;
}

/**
 * A branch of the project's repository runs in its CI, with its secrets. So an untrusted fork's code goes back only to
 * that fork, which is the only upstream that such a thread can have.
 */
export function refuseUntrustedPush({ worktree, state }: ThreadRepository, remote: string): void {
  if (worktree.isUntrusted && remote !== state.upstream?.remote)
    throw new Error(
      `this thread has a fork's code, which on a branch of ${remote} would run in CI with the repository's secrets. Have the owner read the diff and press Trust this fork first.`,
    );
}

/** `git push` in a worktree's sandbox. Throws unless it is for the thread's own branch, and a person agrees. */
export async function pushOnRequest(
  repository: ThreadRepository,
  { remote, ref, commit }: { readonly remote: string; readonly ref: string; readonly commit: string },
  options: PushOptions,
): Promise<void> {
  const { project, worktree, state } = repository;
  const { remote: ownRemote, branch } = state.upstream ?? { remote, branch: worktree.branch };
  if (isAddress(ownRemote)) throw new Error("this thread's branch is in a fork. Ask the user to press Update PR");
  refuseUntrustedPush(repository, remote);
  if (remote !== ownRemote || ref !== `refs/heads/${branch}` || commit === "")
    throw new Error(`only this thread's branch can be pushed: git push ${ownRemote} HEAD:${branch}`);
  await exportObjects(repository, [commit], "project", options.signal);
  await refuseUnpushedSubmodules(repository, commit);
  const wanted = { remote, branch, commit };
  await checkPushForSecrets(project, repository, wanted, options);
  const there = await findRemoteTip(project.root, wanted, options.signal);
  const question = await describePush(project, wanted, there);
  if (question.isForced && there !== null && !(await replacesOnlyOwnCommits(repository, wanted, there)))
    throw new Error(
      `that would replace someone else's commits. Merge them first: git pull --no-rebase ${remote} ${branch}`,
    );
  if (!(await options.confirm(question))) throw new Error("the user did not agree to this push");
  // The person agreed to replace only what the remote had when they were asked.
  await pushFromProject(project, wanted, question.isForced ? [`--force-with-lease=${ref}:${there}`] : [], options);
  recordPushedCommit(repository, wanted, there);
  repository.update({ wasPushed: true });
}

/** The argument of `git rev-list` for the commits that a remote is known to have. A fork shares those of any remote. */
function knownCommitsOf(remote: string): string {
  return isAddress(remote) ? "--remotes" : `--remotes=${remote}`;
}

/** `there` is the commit that the remote has for the branch, if that is known. */
export async function describePush(
  { root }: GitLayout,
  wanted: Push,
  there: string | null,
): Promise<Extract<Question, { kind: "push" }>> {
  const { remote, branch, commit } = wanted;
  const range = ["--ignore-missing", commit, "--not", knownCommitsOf(remote), ...(there ? [there] : [])];
  const subjects = splitLines(await gitOutside(root, ["log", "--no-show-signature", "--format=.%s", ...range]));
  return {
    kind: "push",
    remote,
    branch,
    commitCount: subjects.length,
    subjects: subjects.slice(0, 5).map((subject) => subject.slice(1)),
    isForced: there !== null && (await tryGitOutside(root, ["merge-base", "--is-ancestor", there, commit])) === null,
    isDefaultBranch: false,
  };
}

export async function pushFromProject(
  project: GitLayout,
  { remote, branch, commit }: Push,
  flags: readonly string[],
  { signal, onStderr }: PushOptions,
): Promise<string> {
  refuseLinkedRefs(project);
  if (entriesOf(join(project.commonDir, "lfs", "objects")).length > 0)
    await runLfs(project, ["push", remote, commit], { signal });
  const args = ["push", "--porcelain", "--no-follow-tags", ...flags, "--", remote, `${commit}:refs/heads/${branch}`];
  return gitOutside(project.root, args, { signal, onStderr, explainsOnStdout: true });
}

/**
 * Runs git-lfs in the user's repository. It starts in the git folder, so that it takes `.lfsconfig` from the user's last
 * commit and not from a file that a command may have written.
 */
export function runLfs({ gitDir }: GitLayout, args: readonly string[], options: GitOptions): Promise<string> {
  return withGitIn(null, () => git(gitDir, ["-c", "core.fsmonitor=false", "lfs", ...args], options));
}

/**
 * Looks for secrets in what a push would publish. It runs in the user's repository, whose references no command can
 * forge. A worktree's commit must have been exported to the project. Throws unless the push adds no secret, or the
 * owner agrees.
 */
export async function checkPushForSecrets(
  project: GitLayout,
  repository: ThreadRepository | null,
  { remote, commit }: { readonly remote: string; readonly commit: string },
  { signal, confirm }: { readonly signal: AbortSignal; readonly confirm: ConfirmSecrets },
): Promise<void> {
  // What a thread has fetched and merged is not its own, and only the store knows of it. A shallow one lacks parents.
  const store = repository && !existsSync(join(repository.store.folder, "shallow")) ? repository.store : null;
  const fetched = store ? splitLines(await store.git(["for-each-ref", "--format=%(objectname)", "refs/fetched"])) : [];
  const env: Record<string, string> = store
    ? { GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(store.folder, "objects")) }
    : {};
  const { start = "", pushedCommits = {} } = repository?.state ?? {};
  const pushed = Object.entries(pushedCommits).flatMap(([name, id]) => (name.startsWith(`${remote}/`) ? id : []));
  const earlier = [knownCommitsOf(remote), ...fetched, ...pushed, start].filter(Boolean);
  await confirmPushSecrets(
    (args, options) => gitOutside(project.root, args, { ...options, env, signal }),
    commit,
    earlier,
    confirm,
  );
}
