/** What a thread's work is compared with, and what can be done with it: commit, push, merge or a pull request. */
import type { JobResult } from "../../protocol/jobs.ts";
import { findBaseTips } from "./base.ts";
import { describeNested, readStatus, writeWorkingTree } from "./changes.ts";
import { pullRequestBase, remoteFor } from "./remotes.ts";
import { currentBranch, git, rootOf, tryGit } from "./run.ts";
import { describeOperation, isOwnChange, operationInProgress } from "./state.ts";
import { syncFromProject } from "./sync.ts";
import { repositoryOf, type ThreadPlace } from "./thread-repository.ts";

export interface WorkState {
  readonly root: string;
  /** In a worktree, where the branch left its base. In a shared folder, the last commit. */
  readonly from: string;
  /** The tree of the working files. */
  readonly to: string;
  readonly canOpenPullRequest: boolean;
  readonly summary: Pick<JobResult<"diff">, "branch" | "base" | "offers" | "isMerging" | "notes">;
}

export async function readWorkState(place: ThreadPlace, signal: AbortSignal): Promise<WorkState> {
  const { record } = place;
  const { worktree, project } = record;
  const repository = repositoryOf(place);
  const root = await rootOf(record.folder);
  const [branch, status] = await Promise.all([
    currentBranch(root),
    readStatus(root),
    repository && syncFromProject(repository),
  ]);
  const remote = branch === null ? null : await remoteFor(project.folder, worktree?.base ?? branch);
  const bases = repository ? await findBaseTips(repository) : [];
  // With several bases, git finds the latest commit that the branch shares with any of them.
  const forkPoint = bases.length > 0 ? await tryGit(root, ["merge-base", "HEAD", ...bases]) : null;
  const from = forkPoint ?? (repository?.state.start || (await lastCommitOf(root)));
  const to = await writeWorkingTree(root, status, { signal });
  const hasChanges = to !== (await git(root, ["rev-parse", `${from}^{tree}`]));
  const operation = operationInProgress(root);
  const isMerging = worktree !== null && operation === "merge";
  const hasLocalBase = repository !== null && repository.baseRef in repository.state.givenRefs;
  const isOffered = {
    commit: isMerging || (!operation && status.changed.some((path) => isOwnChange(record, path))),
    push: remote !== null,
    merge: forkPoint !== null && hasLocalBase && !operation && hasChanges,
  };
  const base =
    remote === null || branch === null ? null : await pullRequestBase(record, remote, worktree?.branch ?? branch);
  const notes = [
    worktree && !forkPoint && `The base branch ${worktree.base} is gone, so this is against where the thread began.`,
    operation &&
      (isMerging
        ? "A merge is unfinished. Commit concludes it once no conflict marker is left."
        : describeOperation(operation)),
    ...describeNested(status),
  ];
  return {
    root,
    from,
    to,
    canOpenPullRequest: base !== null && !operation && (hasChanges || !worktree),
    summary: {
      branch: branch ?? "no branch",
      base: forkPoint && worktree && worktree.base,
      offers: (["commit", "push", "merge"] as const).filter((offer) => isOffered[offer]),
      isMerging,
      notes: notes.filter((note) => typeof note === "string"),
    },
  };
}

/** Before the first commit, this is the empty tree. */
async function lastCommitOf(root: string): Promise<string> {
  return (await tryGit(root, ["rev-parse", "--verify", "HEAD"])) ?? git(root, ["mktree"]);
}
