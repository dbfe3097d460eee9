/**
 * Pushes a thread's work when a person has pressed a button. For a sandboxed thread, the `pre-push` hook runs inside,
 * and the push itself runs in the user's repository.
 */
import type { ResultOf } from "../../../protocol/contract.ts";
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
} from "../../../worker/git/push.ts";
import { knownDefaultBranch, listRemoteRefs, remoteFor } from "../../../worker/git/remotes.ts";
import { currentBranch, git, isAncestor, tryGit } from "../../../worker/git/run.ts";
import { repositoryOf, type ThreadPlace, type ThreadRepository } from "../../../worker/git/thread-repository.ts";
import type { WorkState } from "../../review/worker/api.ts";
import type { jobs } from "../contract.ts";

export type Pushed = Omit<Extract<ResultOf<typeof jobs.push>, { kind: "pushed" }>, "shown"> & {
  readonly commit: string;
};

/** The Push button. It pushes the last commit of `state`. */
export async function push(place: ThreadPlace, state: WorkState, options: PushOptions): Promise<Pushed> {
  const { root, head: commit, own } = state;
  const repository = repositoryOf(place);
  const project = requireGitLayout(place.record.project.folder);
  const checkedOut = await currentBranch(root);
  if (checkedOut === null) throw new Error("the folder is on no branch. Ask pi to switch to one.");
  const remote = await remoteFor(project.root, repository?.worktree.base ?? checkedOut);
  if (remote === null) throw new Error("the repository has no remote. Add one in the project's folder on the machine.");
  if (!OBJECT_ID.test(commit) || (await tryGit(root, ["rev-parse", "--verify", "HEAD"])) === null)
    throw new Error("the branch has no commit.");
  const branch = repository ? await chooseBranch(repository, remote, checkedOut, options.signal) : checkedOut;
  const wanted = { remote, branch, commit };
  if (!repository && (await isDefaultBranch(project, wanted))) {
    const question = { ...(await describePush(project, wanted, null)), isDefaultBranch: true };
    if (question.commitCount > 0 && !(await options.confirm(question))) throw new Error("nothing was pushed.");
  }

  if (repository) await refuseUnpushedSubmodules(repository, commit);
  if (repository) await exportObjects(repository, [commit], "project", options.signal);
  await checkPushForSecrets(project, repository, wanted, options);
  const lease = repository ? await leaseForRewrite(repository, wanted, options) : [];
  if ((await git(root, ["rev-parse", `refs/heads/${checkedOut}`])) !== commit)
    throw new Error("nothing was pushed, because the branch moved just now. Use /diff again.");
  const args = ["--no-follow-tags", ...lease, "--", remote, `refs/heads/${checkedOut}:refs/heads/${branch}`];
  const { signal, onStderr } = options;
  const send = async (): Promise<string> => {
    if (!currentSandbox())
      return git(root, ["push", "--porcelain", ...args], { signal, onStderr, explainsOnStdout: true });
    // A dry run calls the hook exactly as the push would.
    await git(root, ["push", "--dry-run", "--porcelain", ...args], { signal, explainsOnStdout: true });
    return pushFromProject(project, wanted, lease, options);
  };
  const report = await send().catch((error: unknown) => {
    throw new Error(explainRejection(describeError(error), wanted, repository !== null), { cause: error });
  });
  if (repository) await recordPush(repository, wanted, checkedOut);
  return { kind: "pushed", ...wanted, left: own.length, isUnchanged: /^=\t/m.test(report) };
}

/** After an undo or an amend, the branch lacks what the thread has pushed. A person can agree to replace that, and only that. */
async function leaseForRewrite(repository: ThreadRepository, wanted: Push, options: PushOptions): Promise<string[]> {
  const { path, project, state } = repository;
  const [earlier, ref] = [state.pushedCommits[`${wanted.remote}/${wanted.branch}`], `refs/heads/${wanted.branch}`];
  if (earlier === undefined || (await isAncestor(path, earlier, wanted.commit))) return [];
  const [there] = await listRemoteRefs(project.root, wanted.remote, options.signal, [ref]);
  if (there?.id !== earlier) return [];
  if (!(await options.confirm(await describePush(project, wanted, earlier)))) throw new Error("nothing was pushed.");
  return [`--force-with-lease=${ref}:${earlier}`];
}

/** `said` is the end of git's output. With `--porcelain`, that has the reason for each rejected reference. */
function explainRejection(said: string, { remote, branch }: Omit<Push, "commit">, canPull: boolean): string {
  const [, by = "", reason = ""] = /\[(remote )?rejected\] \((.*)\)/.exec(said) ?? [];
  if (reason === "") return said;
  if (by === "") {
    const pull = `git pull --no-rebase ${remote} ${branch}`;
    const fix = canPull ? `Ask pi to run \`${pull}\`` : `Run \`${pull}\` in the project's folder`;
    return `nothing was pushed, because ${branch} on ${remote} has commits that this branch lacks. ${fix}, and push again from /diff.`;
  }
  const printed = [...said.matchAll(/(?:^|said: )remote: *(.*\S)/gm)].map(([, line]) => ` ${line}`).join("");
  return `${remote} refused ${branch} (${reason}).${printed} Ask pi to fix what it names, or use Open PR from another branch.`;
}

/** A branch that pi has created is pushed under its own name. Work on any other branch goes to the thread's. */
async function chooseBranch(
  { project, worktree, state }: ThreadRepository,
  remote: string,
  checkedOut: string,
  signal: AbortSignal,
): Promise<string> {
  if (checkedOut === worktree.branch || state.pushedBranches.includes(checkedOut)) return checkedOut;
  const ref = `refs/heads/${checkedOut}`;
  const isTaken =
    ref in state.givenRefs ||
    checkedOut.startsWith("tiller/") ||
    checkedOut === worktree.base ||
    (await tryGitOutside(project.root, ["check-ref-format", ref])) === null ||
    (await listRemoteRefs(project.root, remote, signal, [ref])).length > 0;
  return isTaken ? worktree.branch : checkedOut;
}

async function isDefaultBranch({ root }: GitLayout, { remote, branch }: Push): Promise<boolean> {
  const known = await knownDefaultBranch(root, remote);
  return known === null ? ["main", "master"].includes(branch) : known === branch;
}

async function recordPush(
  repository: ThreadRepository,
  { remote, branch, commit }: Push,
  local: string,
): Promise<void> {
  const { path, worktree, state } = repository;
  repository.update({ pushedCommits: { ...state.pushedCommits, [`${remote}/${branch}`]: commit } });
  if (branch === worktree.branch) repository.update({ wasPushed: true });
  else repository.update({ pushedBranches: [...new Set([...state.pushedBranches, branch])] });
  await tryGit(path, ["update-ref", `refs/remotes/${remote}/${branch}`, commit]);
  if (local === branch) await tryGit(path, ["branch", `--set-upstream-to=${remote}/${branch}`]);
}
