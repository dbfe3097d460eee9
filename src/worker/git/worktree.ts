/** A thread's own worktree and branch. Both are named after the thread's id, never after its words. */
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Home } from "../../host/home.ts";
import { listRecords, type WorkspaceRecord, type Worktree } from "../../host/workspace-records.ts";
import { changedPaths } from "./changes.ts";
import { askGit, askGitSync, fields, git } from "./run.ts";

const WORKTREE_KEPT_MS = 7 * 24 * 60 * 60_000;
/** Ignored files that a build makes again. Any other, such as a .env, may be someone's work. */
const REMAKEABLE = /(^|\/)(node_modules|target|dist|build|__pycache__|\.venv|\.cache|coverage)\/$/;

export type Placed = Pick<WorkspaceRecord, "folder" | "worktree">;

export function nameWorktree(home: Home, threadId: string): Pick<Worktree, "path" | "branch"> {
  return { path: join(home.worktrees, threadId), branch: `tiller/${threadId}` };
}

/** Null unless the project is on a branch that has a commit. */
export function planWorktree(home: Home, threadId: string, project: string): Placed | null {
  const answer = askGitSync(project, ["rev-parse", "--show-prefix", "HEAD", "--symbolic-full-name", "HEAD"]);
  const [prefix = "", start = "", ref = ""] = answer?.split("\n") ?? [];
  if (!ref.startsWith("refs/heads/")) return null;
  const worktree = { ...nameWorktree(home, threadId), base: ref.slice("refs/heads/".length), start, tree: null };
  return { folder: join(worktree.path, prefix.replace(/\/$/, "")), worktree };
}

/** Makes the worktree if it is not there: at first, after a crash half-way, and after a clean-up. */
export function ensureWorktree({ project, folder, worktree }: WorkspaceRecord): Promise<void> {
  if (!worktree || (existsSync(join(worktree.path, ".git")) && worktree.tree === null)) return Promise.resolve();
  const { path, branch, base, start, tree } = worktree;
  return inTurn(project.folder, async () => {
    if (!existsSync(join(path, ".git"))) {
      const hasBranch = await askGit(project.folder, ["rev-parse", "--verify", `refs/heads/${branch}`]);
      const from = hasBranch ? [path, branch] : ["--no-track", "-b", branch, path, start || `refs/heads/${base}`];
      // The force is for a worktree that git still lists and whose folder was deleted.
      await git(project.folder, ["worktree", "add", "--force", ...from]);
    }
    if (tree !== null) {
      await git(path, ["read-tree", "-u", "--reset", tree]);
      await git(path, ["reset", "--quiet"]);
    }
    mkdirSync(folder, { recursive: true });
  });
}

/** Removes the worktrees of long-resting threads in which there is nothing to lose. */
export async function cleanUpWorktrees(home: Home, isInUse: (threadId: string) => boolean): Promise<void> {
  for (const { threadId, usedAt, record } of listRecords(home)) {
    const { worktree, project } = record;
    if (!worktree || Date.now() - usedAt < WORKTREE_KEPT_MS || !existsSync(worktree.path)) continue;
    await inTurn(project.folder, async () => {
      if (!(await isSpent(worktree)) || isInUse(threadId)) return;
      // Without a force, git makes its own check too.
      await git(project.folder, ["worktree", "remove", worktree.path]);
      await git(project.folder, ["branch", "--delete", worktree.branch]);
    }).catch(() => {});
  }
}

async function isSpent({ path, branch, base }: Worktree): Promise<boolean> {
  const unmerged = await git(path, ["rev-list", "--count", "HEAD", `refs/heads/${branch}`, `^refs/heads/${base}`]);
  const ignored = fields(
    await git(path, ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]),
  );
  return unmerged === "0" && (await changedPaths(path)).length === 0 && ignored.every((each) => REMAKEABLE.test(each));
}

const turns = new Map<string, Promise<unknown>>();

/** Changes to one repository's branches go one at a time. */
export function inTurn<T>(project: string, work: () => Promise<T>): Promise<T> {
  const result = (turns.get(project) ?? Promise.resolve()).then(work);
  turns.set(
    project,
    result.catch(() => {}),
  );
  return result;
}
