/** A thread's own worktree and branch. Both are named after the thread's id, never after text that a person wrote. */
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Home } from "../../host/home.ts";
import { listRecords, type WorkspaceRecord, type Worktree } from "../../host/workspace-records.ts";
import { changedPaths } from "./changes.ts";
import { withRepositoryLock } from "./repository-lock.ts";
import { git, splitNul, tryGit, tryGitSync } from "./run.ts";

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

/** Creates the worktree if it is missing or incomplete: on first use, after a crash halfway, and after a clean-up. */
export function ensureWorktree({ project, folder, worktree }: WorkspaceRecord): Promise<void> {
  if (!worktree || (existsSync(join(worktree.path, ".git")) && worktree.tree === null)) return Promise.resolve();
  const { path, branch, base, start, tree } = worktree;
  return withRepositoryLock(project.folder, async () => {
    if (!existsSync(join(path, ".git"))) {
      const hasBranch = await tryGit(project.folder, ["rev-parse", "--verify", `refs/heads/${branch}`]);
      const from = hasBranch ? [path, branch] : ["--no-track", "-b", branch, path, start || `refs/heads/${base}`];
      // --force is needed if git still lists the worktree although its folder was deleted.
      await git(project.folder, ["worktree", "add", "--force", ...from]);
    }
    if (tree !== null) {
      await git(path, ["read-tree", "-u", "--reset", tree]);
      await git(path, ["reset", "--quiet"]);
    }
    mkdirSync(folder, { recursive: true });
  });
}

/** Removes each worktree, and its branch, that has been unused for a week and holds nothing that could be lost. */
export async function cleanUpWorktrees(home: Home, isInUse: (threadId: string) => boolean): Promise<void> {
  for (const { threadId, usedAt, record } of listRecords(home)) {
    const { worktree, project } = record;
    if (!worktree || Date.now() - usedAt < WORKTREE_RETENTION_MS || !existsSync(worktree.path)) continue;
    await withRepositoryLock(project.folder, async () => {
      if (!(await isSafeToRemove(worktree)) || isInUse(threadId)) return;
      // Without --force, git also checks for uncommitted and unmerged work.
      await git(project.folder, ["worktree", "remove", worktree.path]);
      await git(project.folder, ["branch", "--delete", worktree.branch]);
    }).catch(() => {});
  }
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
