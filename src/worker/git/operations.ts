/** Commit, push and merge. None of them discards a change, or moves the user's uncommitted work. */
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import { FILES_LISTED, type JobResult } from "../../protocol/jobs.ts";
import { describeError } from "../../protocol/text.ts";
import { changedPaths } from "./changes.ts";
import { withRepositoryLock } from "./repository-lock.ts";
import { currentBranch, git, rootOf, splitNul, tryGit } from "./run.ts";

async function conflictedPaths(root: string): Promise<string[]> {
  return splitNul(await git(root, ["diff", "--name-only", "-z", "--diff-filter=U"]));
}

export async function commit(
  { folder, worktree, touchedPaths: touched }: WorkspaceRecord,
  message: string,
  signal: AbortSignal,
): Promise<JobResult<"commit">> {
  const root = await rootOf(folder);
  if ((await conflictedPaths(root)).length > 0)
    throw new Error("a merge has conflicts left. Ask pi to resolve them and commit.");
  const changed = await changedPaths(root);
  const own = worktree ? changed : changed.filter((path) => touched.includes(path));
  if (own.length === 0) throw new Error("this thread has changed nothing since the last commit.");
  const paths = worktree ? [] : own.map((path) => `:(literal)${path}`);
  // `git add PATH` fails for a file that `git rm` has already removed, so single paths go through `update-index`.
  if (worktree) await git(root, ["add", "--all"], { signal });
  else
    await git(root, ["update-index", "--add", "--remove", "-z", "--stdin"], { input: `${own.join("\0")}\0`, signal });
  // When paths are given, anything else that the user has staged stays staged and is not committed.
  await git(root, ["commit", "--quiet", "--file=-", "--", ...paths], { input: message, signal });
  const id = await git(root, ["rev-parse", "--short", "HEAD"]);
  return { kind: "committed", commit: id, files: own.length, left: changed.length - own.length };
}

export async function remoteFor(root: string, branch: string): Promise<string | null> {
  const remotes = (await git(root, ["remote"])).split("\n").filter(Boolean);
  const preferred = [await tryGit(root, ["config", `branch.${branch}.remote`]), "origin"];
  return preferred.find((name) => name !== null && remotes.includes(name)) ?? remotes[0] ?? null;
}

export async function push({ folder, worktree }: WorkspaceRecord, signal: AbortSignal): Promise<JobResult<"push">> {
  const root = await rootOf(folder);
  const branch = await currentBranch(root);
  if (branch === null) throw new Error("the folder is on no branch. Ask pi to switch to one.");
  const remote = await remoteFor(root, branch);
  if (remote === null) throw new Error("the repository has no remote. Ask pi to add one.");
  await git(root, ["push", ...(worktree ? ["--set-upstream"] : []), "--", remote, `refs/heads/${branch}`], { signal });
  return { kind: "pushed", remote, branch };
}

/**
 * Merges the base branch into the worktree, where any conflict stays, and then fast-forwards the base to the result.
 */
export async function merge({ project, worktree }: WorkspaceRecord, signal: AbortSignal): Promise<JobResult<"merge">> {
  if (!worktree)
    throw new Error("this thread has no branch of its own. Start a task with /pi worktree:True to get one.");
  const { path, base } = worktree;
  const ref = `refs/heads/${base}`;
  return withRepositoryLock(project.folder, async () => {
    if ((await changedPaths(path)).length > 0) throw new Error("there are uncommitted changes. Press Commit first.");
    if ((await git(path, ["rev-list", "--count", `${ref}..HEAD`])) === "0")
      throw new Error(`${base} already has all of this branch.`);
    try {
      await git(path, ["merge", "--ff", "--no-edit", ref], { signal });
    } catch (error) {
      const files = (await conflictedPaths(path)).slice(0, FILES_LISTED);
      if (files.length === 0) throw error;
      return { kind: "conflict", base, files };
    }
    await fastForward(path, ref, await git(path, ["rev-parse", "HEAD"]));
    return { kind: "merged", base };
  });
}

async function fastForward(path: string, ref: string, to: string): Promise<void> {
  const checkout = await git(path, ["for-each-ref", "--format=%(worktreepath)", ref]);
  if (checkout === "") {
    await git(path, ["fetch", "--quiet", ".", `${to}:${ref}`]);
    return;
  }
  try {
    await git(checkout, ["merge", "--ff-only", "--no-autostash", "--no-overwrite-ignore", to]);
  } catch (error) {
    const cause = `nothing was changed in ${checkout}, where work may be in the way: commit or stash it there, and press Run.`;
    throw new Error(`${cause} ${describeError(error)}`, { cause: error });
  }
}
