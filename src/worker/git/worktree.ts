/** Creates a thread's worktree and branch. Neither is ever named after text that a person wrote. */
import { existsSync, mkdirSync, readlinkSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import type { Home } from "../../host/home.ts";
import { entriesOf, inspect } from "../../host/paths.ts";
import type { WorkspaceRecord, Worktree } from "../../host/workspace-records.ts";
import { describeError } from "../../protocol/text.ts";
import { buildGitFolder } from "./git-folder.ts";
import { copyHooks, copyIgnoredHooks } from "./hooks.ts";
import { convertLinkedWorktree, findLinkedGitDir } from "./linked-worktree.ts";
import type { Refs } from "./object-store.ts";
import { withRepositoryLock } from "./repository-lock.ts";
import { git, runProgram, tryGitSync } from "./run.ts";
import { DETACHED, type ThreadRepository } from "./thread-repository.ts";

/** `clean` lets through only what the repository has already, so that a file which should be encrypted is never stored as it is. */
const BYPASSED_FILTER = {
  smudge: "cat",
  clean: `git cat-file blob "$(git hash-object --stdin --no-filters)" 2> /dev/null`,
  required: "true",
};

type WorkLocation = Pick<WorkspaceRecord, "folder" | "worktree">;

/** A worktree that was made before its thread keeps its own name, and the thread's id is a link to it. */
export function nameWorktree(home: Home, threadId: string): Pick<Worktree, "path" | "branch"> {
  const entry = join(home.worktrees, threadId);
  return {
    path: inspect(entry)?.isSymbolicLink() ? join(home.worktrees, readlinkSync(entry)) : entry,
    branch: `tiller/${threadId}`,
  };
}

/** The name for new work, when the old branch may still exist here or on the remote. */
export function nextBranchName({ threadId, worktree }: ThreadRepository): string {
  return `tiller/${threadId}-${Number(/-(\d+)$/.exec(worktree.branch)?.[1] ?? 1) + 1}`;
}

/**
 * Chooses the worktree's place and base without creating it. `base` is a branch to fetch; without it, the base is what
 * the project has checked out. Returns null unless the project's folder is part of a repository's latest commit.
 */
export function planWorktree(home: Home, threadId: string, project: string, base?: string): WorkLocation | null {
  const args = ["rev-parse", "--show-prefix", "HEAD", "HEAD:./", "--symbolic-full-name", "HEAD"];
  const output = tryGitSync(project, args);
  if (output === null) return null;
  const [prefix = "", head = "", , ref = ""] = output.split("\n");
  const checkedOut = ref.replace(/^refs\/heads\//, "");
  const start =
    base === undefined
      ? { base: checkedOut, start: head, startedFrom: checkedOut === DETACHED ? head.slice(0, 7) : checkedOut }
      : { base, start: "", fetchesBase: true };
  const worktree = { ...nameWorktree(home, threadId), ...start, tree: null };
  return { folder: join(worktree.path, prefix.replace(/\/$/, "")), worktree };
}

/** This file exists from before the worktree is created until its files are checked out and its hook has succeeded. */
function incompleteMarker(path: string): string {
  return `${path}.incomplete`;
}

export function markIncomplete(path: string): void {
  writeFileAtomic(incompleteMarker(path), "");
}

export function isWorktreeComplete({ path }: Pick<Worktree, "path">): boolean {
  return entriesOf(path).length > 0 && !existsSync(incompleteMarker(path));
}

/**
 * Gives the worktree its git folder: on first use, after a failure halfway, after a clean-up, and if it is a linked one.
 * Call it before the thread's sandbox starts. `checkOutWorktree` then fills a new worktree.
 */
export function prepareGitFolder(repository: ThreadRepository): Promise<void> {
  return withRepositoryLock(repository.projectFolder, async () => {
    const { path, stateFolder, threadId, branchRef } = repository;
    const isNew = !isWorktreeComplete(repository);
    if (isNew) clearPlace(repository);
    mkdirSync(stateFolder, { recursive: true, mode: 0o700 });
    const { store } = repository;
    store.addBorrower(threadId);
    await convertLinkedWorktree(repository);
    if (inspect(join(path, ".git"))) return repository.update({ store: store.folder });

    // If a command has deleted `.git`, the files stay as they are, on the branch as the user's repository has it.
    const { refs, tip, start } = await findStart(repository);
    const built = join(stateFolder, "git");
    // Coming from a branch without a commit, the post-checkout hook gets the arguments by which it knows a new clone.
    const head = `ref: ${branchRef}${isNew ? "-unborn" : ""}`;
    const state = await buildGitFolder(repository, built, { refs, ownRefs: { [branchRef]: tip }, head });
    repository.update({ ...state, start, published: refs[branchRef] ?? "", hooks: "" });
    renameSync(built, join(path, ".git"));
  });
}

export interface Start {
  /** The references of the user's repository. */
  readonly refs: Refs;
  /** The commit to check out. */
  readonly tip: string;
  /** See `RepositoryState.start`. */
  readonly start: string;
}

/** Brings the object store up to date, and finds the commits at which a new git folder begins. */
export async function findStart(repository: ThreadRepository): Promise<Start> {
  const { store, state, worktree, branchRef, baseRef } = repository;
  const { start: planned, tree } = worktree;
  const isStored = async (): Promise<boolean> => (await store.findMissing([planned, tree ?? planned])).length === 0;
  let refs = await store.update();
  if (planned && !(await isStored())) refs = await store.update(true);
  const tip = refs[branchRef] ?? (planned || state.start || findBaseTip(repository, refs));
  const baseTip = refs[baseRef] ?? tip;
  if (state.start || tip === baseTip || (worktree.fetchesBase && tree === null))
    return { refs, tip, start: state.start || tip };
  // A fork begins with commits that the user's repository lacks, so its start is where those left the base.
  return { refs, tip, start: await store.git(["merge-base", tip, baseTip]).catch(() => tip) };
}

/** Nothing can have worked in an incomplete worktree, because no session opens there. */
function clearPlace(repository: ThreadRepository): void {
  const { path, stateFolder } = repository;
  const linked = findLinkedGitDir(repository);
  markIncomplete(path);
  for (const folder of [linked ?? [], path, stateFolder].flat()) rmSync(folder, { recursive: true, force: true });
  mkdirSync(path);
}

function findBaseTip({ baseRef, worktree }: ThreadRepository, refs: Refs): string {
  const tip = refs[baseRef];
  if (tip === undefined) throw new Error(`its base branch ${worktree.base} is gone. Start a new thread.`);
  return tip;
}

/** Checks out a new worktree's files. That runs filters and hooks, so it happens in the sandbox. */
export async function checkOutWorktree(
  repository: ThreadRepository,
  folder: string,
  warn: (cause: string) => void,
): Promise<void> {
  const { path, worktree } = repository;
  await copyHooks(repository);
  if (isWorktreeComplete(repository)) {
    if (!inspect(join(path, ".git", "index"))) await git(path, ["reset", "--quiet"]).catch(() => {});
    return;
  }
  await checkOutBranch(repository, warn);
  if (worktree.tree !== null) {
    await git(path, ["read-tree", "-u", "--reset", worktree.tree]);
    await git(path, ["reset", "--quiet"]);
  }
  await copyIgnoredHooks(repository);
  if (folder !== path) await runProgram("mkdir", path, ["-p", folder]);
}

/** A filter such as git-crypt's fails without its key, which is in the user's git folder. Its files then stay encrypted. */
async function checkOutBranch(
  repository: ThreadRepository,
  warn: (cause: string) => void,
  bypassed: readonly string[] = ["lfs"],
): Promise<void> {
  const { path, worktree } = repository;
  try {
    await git(path, ["checkout", "--quiet", "--force", "--no-recurse-submodules", worktree.branch, "--"]);
  } catch (error) {
    const filter = /smudge filter '?([\w.-]+)'? failed/.exec(describeError(error))?.[1];
    if (filter === undefined || bypassed.includes(filter)) explainCheckoutFailure(error);
    for (const [key, value] of Object.entries(BYPASSED_FILTER))
      await git(path, ["config", `filter.${filter}.${key}`, value]);
    warn(
      `The git filter ${filter} does not work in a worktree, so its files are as git stores them, and changes to them cannot be committed. To work on those, use /pi worktree:False.`,
    );
    await checkOutBranch(repository, warn, [...bypassed, filter]);
  }
}

export function markComplete({ path }: Pick<Worktree, "path">): void {
  rmSync(incompleteMarker(path), { force: true });
}

function explainCheckoutFailure(error: unknown): never {
  const said = describeError(error);
  const fix = /lfs/i.test(said)
    ? "The project uses Git LFS: install git-lfs on the machine, and check that `git lfs pull` works there"
    : /filter/i.test(said)
      ? "A git filter of the project failed: install or fix it on the machine"
      : "If the project's post-checkout hook failed, fix that on the machine";
  const cause = `its worktree could not be checked out. ${fix}, and press Run. Or start a new thread with /pi worktree:False.`;
  throw new Error(`${cause} ${said}`, { cause: error });
}
