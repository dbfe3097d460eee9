/** What a thread has changed: against its branch's base, or in a shared folder against the last commit. */
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import { LINE_LIMIT } from "../../protocol/fields.ts";
import { type FileChange, FILES_LISTED, type JobResult } from "../../protocol/jobs.ts";
import { tail } from "../../protocol/text.ts";
import { changedPaths, snapshot } from "./changes.ts";
import { remoteFor } from "./land.ts";
import { askGit, currentBranch, fields, git, rootOf } from "./run.ts";

type Summary = Omit<Extract<JobResult, { kind: "diff" }>, "upload">;

const HOW: Readonly<Record<string, FileChange["how"]>> = { A: "new", D: "deleted" };

export async function diffOf(
  { folder, worktree, touched }: WorkspaceRecord,
  signal: AbortSignal,
): Promise<{ summary: Summary; patch: string }> {
  const root = await rootOf(folder);
  const head = await askGit(root, ["rev-parse", "--verify", "HEAD"]);
  const from = worktree
    ? await git(root, ["merge-base", "HEAD", `refs/heads/${worktree.base}`])
    : (head ?? (await git(root, ["mktree"])));
  const to = await snapshot(root, signal);
  // Plumbing, so that no setting of the user's changes the output.
  const compare = (...how: string[]): Promise<string> => git(root, ["diff-tree", "-r", ...how, from, to], { signal });
  const [counts, kinds, patch, branch, uncommitted] = await Promise.all([
    compare("--numstat", "-z"),
    compare("--name-status", "-z"),
    compare("--patch", "--binary"),
    currentBranch(root),
    changedPaths(root),
  ]);
  const isOwn = (path: string): boolean => worktree !== null || touched.includes(path);
  const letters = fields(kinds);
  const files = fields(counts).map((entry, index): FileChange => {
    const [added = "", removed = "", ...name] = entry.split("\t");
    return {
      path: tail(name.join("\t"), LINE_LIMIT),
      how: HOW[letters[2 * index] ?? ""] ?? "changed",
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
  const summary: Summary = {
    kind: "diff",
    branch: tail(branch ?? "no branch", LINE_LIMIT),
    base: worktree && tail(worktree.base, LINE_LIMIT),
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
