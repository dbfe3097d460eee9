/** Commit, push and merge. None of them discards a change, or moves the user's uncommitted work. */
import { realpathSync } from "node:fs";
import { join } from "node:path";
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import { FILES_LISTED, type JobResult } from "../../protocol/jobs.ts";
import { describeError } from "../../protocol/text.ts";
import { changedPaths } from "./changes.ts";
import { checkOut } from "./checkout.ts";
import { currentSandbox, withGitInVariant } from "./confinement.ts";
import { withRepositoryLock } from "./repository-lock.ts";
import { gitOutside } from "./outside.ts";
import { git, rootOf, splitNul, tryGit } from "./run.ts";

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

export async function remoteFor(folder: string, branch: string): Promise<string | null> {
  const remotes = (await gitOutside(folder, ["remote"])).split("\n").filter(Boolean);
  const preferred = [await tryGit(folder, ["config", `branch.${branch}.remote`]), "origin"];
  return preferred.find((name) => name !== null && remotes.includes(name)) ?? remotes[0] ?? null;
}

export async function push({ folder, worktree }: WorkspaceRecord, signal: AbortSignal): Promise<JobResult<"push">> {
  await rootOf(folder);
  const branch = await gitOutside(folder, ["branch", "--show-current"]);
  if (branch === "") throw new Error("the folder is on no branch. Ask pi to switch to one.");
  const remote = await remoteFor(folder, branch);
  if (remote === null) throw new Error("the repository has no remote. Ask pi to add one.");
  // Setting the upstream rewrites git's configuration, which would restart the sandboxes of the project's other threads.
  const flags = worktree && !currentSandbox() ? ["--set-upstream"] : [];
  await gitOutside(folder, ["push", ...flags, "--", remote, `refs/heads/${branch}`], { signal });
  return { kind: "pushed", remote, branch };
}

/**
 * Merges the base branch into the worktree, where any conflict stays, and then fast-forwards the base to the result.
 */
export async function merge(record: WorkspaceRecord, signal: AbortSignal): Promise<JobResult<"merge">> {
  const { project, worktree } = record;
  if (!worktree)
    throw new Error("this thread has no branch of its own. Start a task with /pi worktree:True to get one.");
  const { path, base } = worktree;
  const ref = `refs/heads/${base}`;
  return withRepositoryLock(project.folder, async () => {
    if ((await changedPaths(path)).length > 0) throw new Error("there are uncommitted changes. Press Commit first.");
    if ((await git(path, ["rev-list", "--count", `${ref}..HEAD`])) === "0")
      throw new Error(`${base} already has all of this branch.`);
    const mergeBase = (): Promise<string> => git(path, ["merge", "--ff", "--no-edit", ref], { signal });
    try {
      const needsMoreRights = (await findProtectedChanges(path, `HEAD...${ref}`)).length > 0;
      await (needsMoreRights ? checkOut(record, mergeBase) : mergeBase());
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
  const checkout = await gitOutside(path, ["for-each-ref", "--format=%(worktreepath)", ref]);
  if (checkout === "") {
    await git(path, ["fetch", "--quiet", ".", `${to}:${ref}`]);
    return;
  }
  await withGitInVariant({ root: checkout, folder: checkout }, async () => {
    const [blocked] = await findProtectedChanges(checkout, `HEAD..${to}`);
    if (blocked !== undefined) {
      throw new Error(
        `this branch changes ${blocked}, which git or pi would run outside the sandbox. Review it, and merge it on the machine or push it.`,
      );
    }
    try {
      await git(checkout, ["merge", "--ff-only", "--no-autostash", "--no-overwrite-ignore", to]);
    } catch (error) {
      const cause = `nothing was changed in ${checkout}, where work may be in the way: commit or stash it there, and press Run.`;
      throw new Error(`${cause} ${describeError(error)}`, { cause: error });
    }
  });
}

/** The files that `range` changes and that the sandbox protects. git would fail at the first, with its work half done. */
async function findProtectedChanges(root: string, range: string): Promise<string[]> {
  const sandbox = currentSandbox();
  if (!sandbox) return [];
  const paths = splitNul(await git(root, ["diff", "--name-only", "--no-renames", "-z", range]));
  const realRoot = realpathSync(root);
  return sandbox.findUnwritable(paths.map((path) => join(realRoot, path)));
}
