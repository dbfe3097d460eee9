/** What a thread's work is compared with, and what can be done with it: commit, push, merge or a pull request. */
import type { WorkspaceRecord, Worktree } from "../../host/workspace-records.ts";
import type { JobResult } from "../../protocol/jobs.ts";
import { describeNested, readStatus, writeWorkingTree } from "./changes.ts";
import { splitLines } from "./quoted-paths.ts";
import { pullRequestBase, remoteFor } from "./remotes.ts";
import { currentBranch, git, rootOf, tryGit } from "./run.ts";
import { describeOperation, isOwnChange, operationInProgress } from "./state.ts";

export interface WorkState {
  readonly root: string;
  /** In a worktree, where the branch left its base. In a shared folder, the last commit. */
  readonly from: string;
  /** The tree of the working files. */
  readonly to: string;
  readonly canOpenPullRequest: boolean;
  readonly summary: Pick<JobResult<"diff">, "branch" | "base" | "offers" | "isMerging" | "notes">;
}

export async function readWorkState(record: WorkspaceRecord, signal: AbortSignal): Promise<WorkState> {
  const { worktree } = record;
  const root = await rootOf(record.folder);
  const [branch, status] = await Promise.all([currentBranch(root), readStatus(root)]);
  const remote = branch === null ? null : await remoteFor(root, branch);
  const bases = worktree ? await existingBases(root, worktree) : [];
  // With several bases, git finds the latest commit that the branch shares with any of them.
  const forkPoint = bases.length > 0 ? await tryGit(root, ["merge-base", "HEAD", ...bases]) : null;
  const from = forkPoint ?? (await startOf(root, worktree));
  const to = await writeWorkingTree(root, status, signal);
  const hasChanges = to !== (await git(root, ["rev-parse", `${from}^{tree}`]));
  const operation = operationInProgress(root);
  const isMerging = worktree !== null && operation === "merge";
  const isOffered = {
    commit: isMerging || (!operation && status.changed.some((path) => isOwnChange(record, path))),
    push: remote !== null,
    merge: forkPoint !== null && bases.includes(`refs/heads/${worktree?.base}`) && !operation && hasChanges,
  };
  const base = remote === null || branch === null ? null : await pullRequestBase(record, remote, branch);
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

/** The base branch itself, and its copies from the remotes, which may be ahead of it. */
export async function existingBases(root: string, { base }: Worktree): Promise<string[]> {
  const refs = await git(root, ["for-each-ref", "--format=%(refname)", `refs/heads/${base}`, `refs/remotes/*/${base}`]);
  return splitLines(refs).filter((ref) => ref.endsWith(`/${base}`));
}

/** The commit at which the thread's branch was created, else the last commit, else the empty tree. */
async function startOf(root: string, worktree: Worktree | null): Promise<string> {
  const log = worktree && (await tryGit(root, ["rev-list", "--walk-reflogs", `refs/heads/${worktree.branch}`]));
  return (
    splitLines(log ?? "").at(-1) ?? (await tryGit(root, ["rev-parse", "--verify", "HEAD"])) ?? git(root, ["mktree"])
  );
}
