/** A thread's changes: in a worktree against the base branch, and in a shared folder against the last commit. */
import type { WorkspaceRecord, Worktree } from "../../host/workspace-records.ts";
import { type FileChange, FILES_LISTED, type JobResult } from "../../protocol/jobs.ts";
import { describeNested, readStatus, writeWorkingTree } from "./changes.ts";
import { remoteFor } from "./push.ts";
import { displayPath, splitLines } from "./quoted-paths.ts";
import { tryGit, currentBranch, git, rootOf } from "./run.ts";
import { describeOperation, isOwnChange, operationInProgress } from "./state.ts";

type DiffSummary = Omit<JobResult<"diff">, "upload">;

const CHANGE_BY_STATUS: Readonly<Record<string, FileChange["how"]>> = { A: "new", D: "deleted" };

export async function diffOf(
  record: WorkspaceRecord,
  signal: AbortSignal,
): Promise<{ summary: DiffSummary; patch: string }> {
  const { worktree } = record;
  const root = await rootOf(record.folder);
  const forkPoint = worktree && (await tryGit(root, ["merge-base", "HEAD", `refs/heads/${worktree.base}`]));
  const from = forkPoint ?? (await startOf(root, worktree));
  const status = await readStatus(root);
  const to = await writeWorkingTree(root, status, signal);
  // diff-tree is a plumbing command, so the user's git settings do not affect its output.
  const compare = (...flags: string[]): Promise<string> =>
    git(root, ["diff-tree", "-r", "--find-renames", ...flags, from, to], { signal });
  const [numstat, nameStatus, patch, branch] = await Promise.all([
    compare("--numstat").then(splitLines),
    compare("--name-status").then(splitLines),
    compare("--patch", "--binary"),
    currentBranch(root),
  ]);
  const isOwn = (path: string): boolean => isOwnChange(record, path);
  const files = nameStatus.map((line, index) => toFileChange(line, numstat[index] ?? "", isOwn));
  const sum = (side: 0 | 1): number => files.reduce((total, { lines }) => total + (lines?.[side] ?? 0), 0);
  const operation = operationInProgress(root);
  const isMerging = worktree !== null && operation === "merge";
  const isOffered = {
    commit: isMerging || (!operation && status.changed.some(isOwn)),
    push: branch !== null && (await remoteFor(root, branch)) !== null,
    merge: forkPoint !== null && !operation && files.length > 0,
  };
  const summary: DiffSummary = {
    kind: "diff",
    branch: branch ?? "no branch",
    base: forkPoint && worktree && worktree.base,
    files: files.toSorted((a, b) => Number(a.hasOutsideChanges) - Number(b.hasOutsideChanges)).slice(0, FILES_LISTED),
    total: {
      files: files.length,
      added: sum(0),
      removed: sum(1),
      others: files.filter(({ hasOutsideChanges }) => hasOutsideChanges).length,
    },
    offers: (["commit", "push", "merge"] as const).filter((offer) => isOffered[offer]),
    isMerging,
    notes: [
      ...(worktree && !forkPoint
        ? [`The base branch ${worktree.base} is gone, so this is against where the thread began.`]
        : []),
      ...(operation
        ? [
            isMerging
              ? "A merge is unfinished. Commit concludes it once no conflict marker is left."
              : describeOperation(operation),
          ]
        : []),
      ...describeNested(status),
    ],
  };
  return { summary, patch: patch && `${patch}\n` };
}

/** The commit at which the thread's branch was created, else the last commit, else the empty tree. */
async function startOf(root: string, worktree: Worktree | null): Promise<string> {
  const log = worktree && (await tryGit(root, ["rev-list", "--walk-reflogs", `refs/heads/${worktree.branch}`]));
  return (
    splitLines(log ?? "").at(-1) ?? (await tryGit(root, ["rev-parse", "--verify", "HEAD"])) ?? git(root, ["mktree"])
  );
}

function toFileChange(nameStatus: string, numstat: string, isOwn: (path: string) => boolean): FileChange {
  const [status = "", ...paths] = nameStatus.split("\t");
  const [added, removed] = numstat.split("\t");
  const [path = "", from] = paths.map(displayPath).reverse();
  return {
    path,
    ...(from !== undefined && { from }),
    how: CHANGE_BY_STATUS[status] ?? "changed",
    lines: added === "-" ? null : [Number(added), Number(removed)],
    hasOutsideChanges: !paths.every(isOwn),
  };
}
