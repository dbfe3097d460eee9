/** Removes a worktree, if nothing in it could be lost. */
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { WorkspaceRecord, Worktree } from "../../host/workspace-records.ts";
import { readStatus } from "./changes.ts";
import { isContainedIn, unverifiedMarker } from "./checkout.ts";
import { currentSandbox } from "./confinement.ts";
import { findGitLayout } from "./layout.ts";
import { gitOutside } from "./outside.ts";
import { withRepositoryLock } from "./repository-lock.ts";
import { git, splitNul, tryGit } from "./run.ts";
import { existingBases } from "./diff.ts";
import { displayPath } from "./quoted-paths.ts";
import { hasSubmodules, submodulesIn } from "./submodules.ts";

const WORKTREE_RETENTION_MS = 7 * 24 * 60 * 60_000;
const COMMITS_SEARCHED = 200;
/** Ignored files that a build creates again. Any other, such as a .env, may be someone's work. */
const BUILD_OUTPUT =
  /(^|\/)(node_modules|target|dist|build|out|obj|coverage|__pycache__|venv|_build|[^/]+\.egg-info|\.(venv|tox|next|nuxt|output|svelte-kit|turbo|gradle|dart_tool|\w*[_-]?cache))\/|\.(o|a|so|class|py[co]|tsbuildinfo|log|eslintcache|DS_Store)$/;

/** Whether the thread has a worktree that has been unused for long enough to be removed. */
export function isWorktreeExpired({ worktree }: WorkspaceRecord, usedAt: number): boolean {
  return worktree !== null && Date.now() - usedAt >= WORKTREE_RETENTION_MS && existsSync(worktree.path);
}

/**
 * Removes the worktree and its branch, unless they hold something that could be lost. Returns what that is, or else null.
 * `mergedCommit` is a commit that is known to be merged.
 */
export async function removeWorktree(
  { worktree, project }: WorkspaceRecord,
  isInUse: () => boolean,
  mergedCommit?: string,
): Promise<string | null> {
  if (!worktree) return null;
  return withRepositoryLock(project.folder, async () => {
    const obstacle =
      (await findObstacle(worktree, project.folder, mergedCommit)) ?? (isInUse() ? "it is in use." : null);
    if (obstacle !== null) return obstacle;
    // Without --force, git refuses submodules, and reads the working tree, which only a sandbox may do.
    const force = currentSandbox() || hasSubmodules(worktree.path) ? ["--force"] : [];
    await gitOutside(project.folder, ["worktree", "remove", ...force, worktree.path]);
    rmSync(unverifiedMarker(worktree), { force: true });
    if (await gitOutside(project.folder, ["for-each-ref", `refs/heads/${worktree.branch}`]))
      await gitOutside(project.folder, ["branch", "--delete", "--force", worktree.branch]);
    return null;
  });
}

async function findObstacle(worktree: Worktree, projectFolder: string, mergedCommit?: string): Promise<string | null> {
  const { path, branch } = worktree;
  const unsaved = await findUnsavedWork(path, findGitLayout(projectFolder)?.root ?? projectFolder);
  if (unsaved !== null) return unsaved;
  // pi may have renamed the branch, or switched to another.
  const tips = [
    await git(path, ["rev-parse", "HEAD"]),
    await tryGit(path, ["rev-parse", "--verify", `refs/heads/${branch}`]),
  ];
  for (const commit of new Set(tips))
    if (commit !== null && commit !== mergedCommit && !(await isMerged(worktree, commit)))
      return "the branch has commits that are not merged.";
  return null;
}

/**
 * Searches the worktree, or its submodule at `prefix`. Each submodule is asked itself, because a repository's status leaves
 * out a submodule's ignored files, and can be configured to leave out all of its changes.
 */
async function findUnsavedWork(root: string, original: string, prefix: string = ""): Promise<string | null> {
  const folder = join(root, prefix);
  const [change] = await readStatus(folder).then(({ changed, nested }) => [...changed, ...nested]);
  if (change !== undefined)
    return prefix
      ? `${join(prefix, displayPath(change))}, in a submodule, is not committed.`
      : "there are uncommitted changes. See them with /diff.";
  const list = async (...flags: string[]): Promise<string[]> =>
    splitNul(await git(folder, ["ls-files", "-z", ...flags]));
  const ignored = await list("--others", "--ignored", "--exclude-standard", "--directory");
  // git also ignores the changes to a file that is marked assume-unchanged or skip-worktree.
  const unwatched = (await list("-v")).flatMap((line) => (/^[a-zS] /.test(line) ? line.slice(2) : []));
  const precious = [...ignored.filter((name) => !BUILD_OUTPUT.test(name)), ...unwatched]
    .map((name) => join(prefix, name))
    .find((name) => !isContainedIn(join(root, name), join(original, name)));
  if (precious !== undefined)
    return `the ignored ${precious} exists only here. Delete it with /sh if it is not needed, and press Run.`;
  const unpushed = ["rev-list", "-1", "HEAD", "--branches", "--glob=refs/stash*", "--not", "--remotes"];
  if (prefix && (await tryGit(folder, unpushed)) !== "")
    return `the submodule ${prefix} has commits or a stash that were not pushed.`;
  for (const path of submodulesIn(await git(folder, ["ls-files", "--stage"]))) {
    const name = join(prefix, displayPath(path));
    if (existsSync(join(root, name, ".git"))) {
      const unsaved = await findUnsavedWork(root, original, name);
      if (unsaved !== null) return unsaved;
    } else if (!isContainedIn(join(root, name), join(original, name)))
      return `${name} has files that exist only here, in a submodule that is not checked out.`;
  }
  return null;
}

/** Whether the base, here or on a remote, has the commit itself or all of its changes, as after a squash merge. */
async function isMerged(worktree: Worktree, commit: string): Promise<boolean> {
  const { path, base } = worktree;
  for (const target of [...(await existingBases(path, worktree)), `${base}@{upstream}`]) {
    if ((await tryGit(path, ["merge-base", "--is-ancestor", commit, target])) !== null) return true;
    // The first commit since the fork that absorbs the branch is the squashed one. Later ones may change the same lines.
    const later =
      (await tryGit(path, ["log", "--first-parent", "--reverse", "--format=%H %T", `${commit}..${target}`])) ?? "";
    for (const line of later.split("\n").filter(Boolean).slice(0, COMMITS_SEARCHED)) {
      const [candidate = "", tree] = line.split(" ");
      if ((await tryGit(path, ["merge-tree", "--write-tree", candidate, commit])) === tree) return true;
    }
  }
  return false;
}
