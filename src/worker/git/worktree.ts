/** A thread's own worktree and branch. Both are named after the thread's id, never after text that a person wrote. */
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import type { Home } from "../../host/home.ts";
import type { WorkspaceRecord, Worktree } from "../../host/workspace-records.ts";
import { changedPaths } from "./changes.ts";
import { checkOut, unverifiedMarker } from "./checkout.ts";
import { currentSandbox } from "./confinement.ts";
import { withRepositoryLock } from "./repository-lock.ts";
import { gitOutside } from "./outside.ts";
import { runProgram } from "./program.ts";
import { git, splitNul, tryGitSync } from "./run.ts";

const WORKTREE_RETENTION_MS = 7 * 24 * 60 * 60_000;
/** Ignored folders that a build creates again. Any other ignored file, such as a .env, may be someone's work. */
const BUILD_OUTPUT = /(^|\/)(node_modules|target|dist|build|__pycache__|\.venv|\.cache|coverage)\/$/;

export type WorkLocation = Pick<WorkspaceRecord, "folder" | "worktree">;

export function nameWorktree(home: Home, threadId: string): Pick<Worktree, "path" | "branch"> {
  return { path: join(home.worktrees, threadId), branch: `tiller/${threadId}` };
}

/**
 * Chooses the worktree's place and base without creating it. Returns null unless the project is on a branch with a
 * commit.
 */
export function planWorktree(home: Home, threadId: string, project: string): WorkLocation | null {
  const output = tryGitSync(project, ["rev-parse", "--show-prefix", "HEAD", "--symbolic-full-name", "HEAD"]);
  const [prefix = "", start = "", ref = ""] = output?.split("\n") ?? [];
  if (!ref.startsWith("refs/heads/")) return null;
  const worktree = { ...nameWorktree(home, threadId), base: ref.slice("refs/heads/".length), start, tree: null };
  return { folder: join(worktree.path, prefix.replace(/\/$/, "")), worktree };
}

/** Creates the worktree if it is missing or incomplete: on first use, after a failure halfway, and after a clean-up. */
export async function ensureWorktree(record: WorkspaceRecord): Promise<void> {
  const { project, folder, worktree } = record;
  if (!worktree) return;
  const { path, tree } = worktree;
  // This file exists from before git creates the worktree until its files are checked out and its hook has succeeded.
  const incomplete = `${path}.incomplete`;
  const isRegistered = (): boolean => existsSync(join(path, ".git"));
  if (isRegistered() && !existsSync(incomplete) && tree === null) return;
  await withRepositoryLock(project.folder, async () => {
    if (!isRegistered()) {
      writeFileAtomic(incomplete, "");
      await register(project.folder, worktree);
    }
    await checkOut(record, async () => {
      if (existsSync(incomplete)) await fill(worktree);
      if (tree !== null) {
        await git(path, ["read-tree", "-u", "--reset", tree]);
        await git(path, ["reset", "--quiet"]);
      }
      await runProgram("mkdir", path, ["-p", folder]);
    });
    rmSync(incomplete, { force: true });
  });
}

/** The files are checked out afterwards, because that runs filters and hooks, which belong in the sandbox. */
async function register(projectFolder: string, { path, branch, base, start }: Worktree): Promise<void> {
  const hasBranch = await gitOutside(projectFolder, ["for-each-ref", `refs/heads/${branch}`]);
  const from = hasBranch ? [path, branch] : ["--no-track", "-b", branch, path, start || `refs/heads/${base}`];
  // --force is needed if git still lists the worktree although its folder was deleted.
  await gitOutside(projectFolder, ["worktree", "add", "--force", "--no-checkout", ...from]);
}

async function fill({ path, branch }: Worktree): Promise<void> {
  // Coming from a branch without a commit, the post-checkout hook gets the arguments by which it knows a new worktree.
  await git(path, ["symbolic-ref", "HEAD", `refs/heads/${branch}-unborn`]);
  await git(path, [
    "checkout",
    "--quiet",
    "--force",
    "--no-recurse-submodules",
    "--ignore-other-worktrees",
    branch,
    "--",
  ]);
}

/** Whether the thread has a worktree that has been unused for long enough to be removed. */
export function isWorktreeExpired({ worktree }: WorkspaceRecord, usedAt: number): boolean {
  return worktree !== null && Date.now() - usedAt >= WORKTREE_RETENTION_MS && existsSync(worktree.path);
}

/** Removes the worktree and its branch, unless they hold something that could be lost. */
export async function removeWorktree({ worktree, project }: WorkspaceRecord, isInUse: () => boolean): Promise<void> {
  if (!worktree) return;
  await withRepositoryLock(project.folder, async () => {
    if (!(await isSafeToRemove(worktree)) || isInUse()) return;
    // Without --force, git checks for uncommitted work again. That reads the working tree, which only a sandbox may do.
    await gitOutside(project.folder, ["worktree", "remove", ...(currentSandbox() ? ["--force"] : []), worktree.path]);
    rmSync(unverifiedMarker(worktree), { force: true });
    await gitOutside(project.folder, ["branch", "--delete", worktree.branch]);
  });
}

async function isSafeToRemove({ path, branch, base }: Worktree): Promise<boolean> {
  const unmerged = await git(path, ["rev-list", "--count", "HEAD", `refs/heads/${branch}`, `^refs/heads/${base}`]);
  const ignored = splitNul(
    await git(path, ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]),
  );
  return (
    unmerged === "0" && (await changedPaths(path)).length === 0 && ignored.every((each) => BUILD_OUTPUT.test(each))
  );
}
