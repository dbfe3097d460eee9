/** A thread's own worktree and branch. Both are named after the thread's id, never after text that a person wrote. */
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import type { Home } from "../../host/home.ts";
import type { WorkspaceRecord, Worktree } from "../../host/workspace-records.ts";
import { describeError } from "../../protocol/text.ts";
import { checkOut } from "./checkout.ts";
import { withRepositoryLock } from "./repository-lock.ts";
import { gitOutside } from "./outside.ts";
import { runProgram } from "./program.ts";
import { git, tryGitSync } from "./run.ts";

export type WorkLocation = Pick<WorkspaceRecord, "folder" | "worktree">;

export function nameWorktree(home: Home, threadId: string): Pick<Worktree, "path" | "branch"> {
  return { path: join(home.worktrees, threadId), branch: `tiller/${threadId}` };
}

/**
 * Chooses the worktree's place and base without creating it. `base` is a branch to fetch; without it, the base is the
 * project's checked-out branch. Returns null outside a repository, before its first commit, and if there is no base.
 */
export function planWorktree(home: Home, threadId: string, project: string, base?: string): WorkLocation | null {
  const output = tryGitSync(project, ["rev-parse", "--show-prefix", "HEAD", "--symbolic-full-name", "HEAD"]);
  const [prefix = "", head = "", ref = ""] = output?.split("\n") ?? [];
  if (output === null || (base === undefined && !ref.startsWith("refs/heads/"))) return null;
  const checkedOut = ref.slice("refs/heads/".length);
  const start =
    base === undefined
      ? { base: checkedOut, start: head, startedFrom: checkedOut }
      : { base, start: "", fetchesBase: true };
  const worktree = { ...nameWorktree(home, threadId), ...start, tree: null };
  return { folder: join(worktree.path, prefix.replace(/\/$/, "")), worktree };
}

/** This file exists from before git creates the worktree until its files are checked out and its hook has succeeded. */
function incompleteMarker(path: string): string {
  return `${path}.incomplete`;
}

export function isWorktreeComplete({ path }: Pick<Worktree, "path">): boolean {
  return existsSync(join(path, ".git")) && !existsSync(incompleteMarker(path));
}

/** Creates the worktree if it is missing or incomplete: on first use, after a failure halfway, and after a clean-up. */
export async function ensureWorktree(record: WorkspaceRecord): Promise<void> {
  const { project, folder, worktree } = record;
  if (!worktree) return;
  const { path, tree } = worktree;
  const incomplete = incompleteMarker(path);
  const isRegistered = (): boolean => existsSync(join(path, ".git"));
  if (isWorktreeComplete(worktree) && tree === null) return;
  await withRepositoryLock(project.folder, async () => {
    if (!isRegistered()) {
      writeFileAtomic(incomplete, "");
      await register(project.folder, worktree);
    }
    await checkOut(record, async () => {
      if (existsSync(incomplete)) await fill(worktree).catch(explainCheckoutFailure);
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

function explainCheckoutFailure(error: unknown): never {
  const said = describeError(error);
  const fix = /lfs/i.test(said)
    ? "The project uses Git LFS: install git-lfs on the machine"
    : /filter/i.test(said)
      ? "A git filter of the project failed: install or fix it on the machine"
      : "If the project's post-checkout hook failed, fix that on the machine";
  const cause = `its worktree could not be checked out. ${fix}, and press Run. Or start a new thread with /pi worktree:False.`;
  throw new Error(`${cause} ${said}`, { cause: error });
}
