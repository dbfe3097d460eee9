/** A thread's changes: in a worktree against the base branch, and in a shared folder against the last commit. */
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import { type FileChange, FILES_LISTED, type JobResult } from "../../protocol/jobs.ts";
import { changedPaths, snapshot } from "./changes.ts";
import { remoteFor } from "./operations.ts";
import { tryGit, currentBranch, splitNul, git, rootOf } from "./run.ts";

type DiffSummary = Omit<JobResult<"diff">, "upload">;

const CHANGE_BY_STATUS: Readonly<Record<string, FileChange["how"]>> = { A: "new", D: "deleted" };

export async function diffOf(
  { folder, worktree, touchedPaths: touched }: WorkspaceRecord,
  signal: AbortSignal,
): Promise<{ summary: DiffSummary; patch: string }> {
  const root = await rootOf(folder);
  const head = await tryGit(root, ["rev-parse", "--verify", "HEAD"]);
  const from = worktree
    ? await git(root, ["merge-base", "HEAD", `refs/heads/${worktree.base}`])
    : (head ?? (await git(root, ["mktree"])));
  const to = await snapshot(root, signal);
  // diff-tree is a plumbing command, so the user's git settings do not affect its output.
  const compare = (...flags: string[]): Promise<string> =>
    git(root, ["diff-tree", "-r", ...flags, from, to], { signal });
  const [numstat, nameStatus, patch, branch, uncommitted] = await Promise.all([
    compare("--numstat", "-z"),
    compare("--name-status", "-z"),
    compare("--patch", "--binary"),
    currentBranch(root),
    changedPaths(root),
  ]);
  const isOwn = (path: string): boolean => worktree !== null || touched.includes(path);
  const statuses = splitNul(nameStatus);
  const files = splitNul(numstat).map((entry, index): FileChange => {
    const [added = "", removed = "", ...name] = entry.split("\t");
    return {
      path: name.join("\t"),
      how: CHANGE_BY_STATUS[statuses[2 * index] ?? ""] ?? "changed",
      lines: added === "-" ? null : [Number(added), Number(removed)],
      hasOutsideChanges: !isOwn(name.join("\t")),
    };
  });
  const sum = (side: 0 | 1): number => files.reduce((total, { lines }) => total + (lines?.[side] ?? 0), 0);
  const isOffered = {
    commit: uncommitted.some(isOwn),
    push: branch !== null && (await remoteFor(root, branch)) !== null,
    merge: worktree !== null && files.length > 0,
  };
  const summary: DiffSummary = {
    kind: "diff",
    branch: branch ?? "no branch",
    base: worktree && worktree.base,
    files: files.toSorted((a, b) => Number(a.hasOutsideChanges) - Number(b.hasOutsideChanges)).slice(0, FILES_LISTED),
    total: {
      files: files.length,
      added: sum(0),
      removed: sum(1),
      others: files.filter(({ hasOutsideChanges }) => hasOutsideChanges).length,
    },
    offers: (["commit", "push", "merge"] as const).filter((offer) => isOffered[offer]),
  };
  return { summary, patch: patch && `${patch}\n` };
}
