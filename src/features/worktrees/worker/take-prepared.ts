/** Gives a prepared worktree to a new thread, and brings it to that thread's commit. */
import { mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { deleteFolder, inspect } from "../../../host/paths.ts";
import { settingsFileOf, syncFromProject } from "../../../worker/git/git-folder.ts";
import { copyHooks } from "../../../worker/git/hooks.ts";
import { git } from "../../../worker/git/run.ts";
import { requireRepository, type ThreadRepository } from "../../../worker/git/thread-repository.ts";
import { findStart, markComplete, markIncomplete, nameWorktree, type Start } from "../../../worker/git/worktree.ts";
import { sandboxFolders } from "../../../worker/sandbox/spec.ts";
import { Workspace } from "../../../worker/workspace/workspace.ts";
import type { CheckOut } from "../../../worker/workspace/worktree.ts";
import { claim, listPrepared } from "./prepared.ts";
import { isCurrent } from "./setup-inputs.ts";

/** A thread with a history must keep the path that its history names. A child has a session file, but no history. */
function canTake({ record: { project, session, worktree, payerId }, home, threadId }: Workspace): boolean {
  const isFirst = session === null || (payerId !== undefined && worktree?.tree !== null);
  return isFirst && !!project.sandbox && !worktree?.isUntrusted && !inspect(join(home.worktrees, threadId));
}

export async function takePrepared(workspace: Workspace): Promise<CheckOut | undefined> {
  const { home, threadId, record } = workspace;
  const prepared = listPrepared(home).find(({ projectFolder }) => projectFolder === record.project.folder);
  if (!prepared || !canTake(workspace)) return undefined;
  const { id } = prepared;
  const repository = requireRepository(workspace);
  const found = findStart(repository);
  const { start: planned, tree } = repository.worktree;
  const files = found.then(({ tip }) => tree ?? tip);
  files.catch(() => {});
  // Usually the base has not moved. The object store can then be updated while the sandbox starts.
  const expected = tree === null && planned === prepared.commit ? planned : files;
  if (!(await isCurrent(workspace, prepared, expected).catch(() => false))) return undefined;

  const path = join(home.worktrees, id);
  rmSync(repository.stateFolder, { recursive: true, force: true });
  if (!claim(home, id, repository.stateFolder)) return undefined;
  // After a crash from here on, the thread creates its worktree anew.
  const link = join(home.worktrees, threadId);
  for (const each of [path, link]) markIncomplete(each);
  symlinkSync(id, link);
  workspace.worktreeRecord.relocate(path);
  markComplete({ path: link });
  repository.store.addBorrower(threadId);
  await takeSandboxFolders(workspace, id);
  return async () => {
    // A sandboxed command has written to the git folder, so git must not run there without a sandbox.
    if (!workspace.sandbox) throw new Error("A prepared worktree needs the sandbox.");
    if ((await files) !== (await expected)) throw new Error("The thread has a branch already.");
    await moveToStart(repository, nameWorktree(home, id).branch, await found, join(home.worktreeState, id));
    workspace.worktreeRecord.setSetup(undefined);
    prepared.warnings.forEach(workspace.warn);
  };
}

/** A setup can install into the home, as Poetry and Playwright do. */
async function takeSandboxFolders(workspace: Workspace, id: string): Promise<void> {
  const [from, to] = [sandboxFolders({ home: workspace.home, threadId: id }), sandboxFolders(workspace)];
  for (const name of ["temporary", "privateHome"] as const) {
    await deleteFolder(to[name]);
    mkdirSync(from[name], { recursive: true, mode: 0o700 });
    renameSync(from[name], to[name]);
  }
  for (const folder of Object.values(from)) await deleteFolder(folder);
}

async function moveToStart(
  repository: ThreadRepository,
  oldBranch: string,
  { refs, tip, start }: Start,
  oldStateFolder: string,
): Promise<void> {
  const { path, worktree, stateFolder, branchRef } = repository;
  const settings = settingsFileOf(repository);
  const oldSettings = oldStateFolder + settings.slice(stateFolder.length);
  await git(path, ["config", "--fixed-value", "--replace-all", "include.path", settings, oldSettings]);
  await syncFromProject(repository, refs);
  await copyHooks(repository);
  await git(path, ["branch", "--move", "--force", oldBranch, worktree.branch]);
  if ((await git(path, ["rev-parse", "HEAD"])) !== tip)
    await git(path, ["checkout", "--quiet", "--no-recurse-submodules", "--no-track", "-B", worktree.branch, tip, "--"]);
  if (worktree.tree !== null) {
    await git(path, ["read-tree", "-m", "-u", "HEAD", worktree.tree]);
    await git(path, ["reset", "--quiet"]);
  }
  repository.update({ start, published: refs[branchRef] ?? "" });
}
