/** Commit, push and merge. None of them discards a change, or moves the user's uncommitted work. */
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import { LINE_LIMIT } from "../../protocol/fields.ts";
import { FILES_LISTED, type JobResult } from "../../protocol/jobs.ts";
import { describeError, tail } from "../../protocol/text.ts";
import { changedPaths } from "./changes.ts";
import { askGit, currentBranch, fields, git, rootOf } from "./run.ts";
import { inTurn } from "./worktree.ts";

async function conflicts(root: string): Promise<string[]> {
  return fields(await git(root, ["diff", "--name-only", "-z", "--diff-filter=U"]));
}

export async function commit(
  { folder, worktree, touched }: WorkspaceRecord,
  message: string,
  signal: AbortSignal,
): Promise<JobResult> {
  const root = await rootOf(folder);
  if ((await conflicts(root)).length > 0)
    throw new Error("a merge has conflicts left. Ask pi to resolve them and commit.");
  const changed = await changedPaths(root);
  const own = worktree ? changed : changed.filter((path) => touched.includes(path));
  if (own.length === 0) throw new Error("this thread has changed nothing since the last commit.");
  const paths = worktree ? [] : own.map((path) => `:(literal)${path}`);
  // `add` knows no file that `git rm` has taken away, and `update-index` does.
  if (worktree) await git(root, ["add", "--all"], { signal });
  else
    await git(root, ["update-index", "--add", "--remove", "-z", "--stdin"], { input: `${own.join("\0")}\0`, signal });
  // With paths, whatever else the user has staged stays staged.
  await git(root, ["commit", "--quiet", "--file=-", "--", ...paths], { input: message, signal });
  const id = await git(root, ["rev-parse", "--short", "HEAD"]);
  return { kind: "committed", commit: id, files: own.length, left: changed.length - own.length };
}

export async function remoteFor(root: string, branch: string): Promise<string | null> {
  const remotes = (await git(root, ["remote"])).split("\n").filter(Boolean);
  const preferred = [await askGit(root, ["config", `branch.${branch}.remote`]), "origin"];
  return preferred.find((name) => name !== null && remotes.includes(name)) ?? remotes[0] ?? null;
}

export async function push({ folder, worktree }: WorkspaceRecord, signal: AbortSignal): Promise<JobResult> {
  const root = await rootOf(folder);
  const branch = await currentBranch(root);
  if (branch === null) throw new Error("the folder is on no branch. Ask pi to switch to one.");
  const remote = await remoteFor(root, branch);
  if (remote === null) throw new Error("the repository has no remote. Ask pi to add one.");
  await git(root, ["push", ...(worktree ? ["--set-upstream"] : []), "--", remote, `refs/heads/${branch}`], { signal });
  return { kind: "pushed", remote: tail(remote, LINE_LIMIT), branch: tail(branch, LINE_LIMIT) };
}

/** The base is merged into the worktree, where any conflict stays. The base itself is only ever moved forward. */
export async function merge({ project, worktree }: WorkspaceRecord, signal: AbortSignal): Promise<JobResult> {
  if (!worktree)
    throw new Error("this thread has no branch of its own. Start a task with /pi worktree:True to get one.");
  const { path, base } = worktree;
  const ref = `refs/heads/${base}`;
  return inTurn(project.folder, async () => {
    if ((await changedPaths(path)).length > 0) throw new Error("there are uncommitted changes. Press Commit first.");
    if ((await git(path, ["rev-list", "--count", `${ref}..HEAD`])) === "0")
      throw new Error(`${base} already has all of this branch.`);
    try {
      await git(path, ["merge", "--ff", "--no-edit", ref], { signal });
    } catch (error) {
      const files = (await conflicts(path)).slice(0, FILES_LISTED).map((file) => tail(file, LINE_LIMIT));
      if (files.length === 0) throw error;
      return { kind: "conflict", base: tail(base, LINE_LIMIT), files };
    }
    await moveForward(path, ref, await git(path, ["rev-parse", "HEAD"]));
    return { kind: "merged", base: tail(base, LINE_LIMIT) };
  });
}

async function moveForward(path: string, ref: string, to: string): Promise<void> {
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
