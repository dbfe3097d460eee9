/**
 * Reads a repository's git folders without running git: where they are, which branch is checked out, and what git is in
 * the middle of. git's own search cannot be trusted beside a sandbox: a command can make it skip the real repository by
 * damaging HEAD, and then accept one that the command has written.
 */
import { closeSync, constants, existsSync, openSync, readFileSync, readSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { WorkspaceRecord } from "../../host/workspace-records.ts";

export interface GitLayout {
  /** The folder that has the `.git` entry. */
  readonly root: string;
  /** Holds HEAD and the index. */
  readonly gitDir: string;
  /** Holds the objects, the branches, the hooks and the configuration. It is `gitDir`, except in a linked worktree. */
  readonly commonDir: string;
}

/** For a folder of the user's that is expected to be in a repository. */
export function requireGitLayout(folder: string): GitLayout {
  const layout = findGitLayout(folder);
  if (!layout) throw new Error(`${folder} is no longer in a git repository. Put it back, or start a new thread.`);
  return layout;
}

/** Returns null outside a repository. */
export function findGitLayout(folder: string): GitLayout | null {
  return gitLayoutAt(folder) ?? (dirname(folder) === folder ? null : findGitLayout(dirname(folder)));
}

/** Returns null unless `root` is the top of a working tree. */
export function gitLayoutAt(root: string): GitLayout | null {
  try {
    const entry = join(root, ".git");
    const gitDir = realpathSync(statSync(entry).isFile() ? resolve(root, readPath(entry)) : entry);
    const pointer = join(gitDir, "commondir");
    const commonDir = existsSync(pointer) ? realpathSync(resolve(gitDir, readPath(pointer))) : gitDir;
    return existsSync(join(commonDir, "config")) ? { root, gitDir, commonDir } : null;
  } catch {
    return null;
  }
}

/** Reading a named pipe would block for ever. */
function readPath(file: string): string {
  if (!statSync(file).isFile()) throw new Error(`${file} is not a file.`);
  return readFileSync(file, "utf8").replace(/^gitdir: |[\r\n]+$/g, "");
}

/** Marks a repository that tiller has cloned. It is in git's own configuration, which the repository's content cannot supply or replace. */
export const CLONE_MARK = { setting: "tiller.cloned=true", pattern: /^\[tiller\]\s+cloned = true$/m };

/** The root of the clone that `folder` is in, or null unless tiller cloned it. */
export function findCloneRoot(folder: string): string | null {
  try {
    if (CLONE_MARK.pattern.test(readFileSync(join(folder, ".git", "config"), "utf8"))) return folder;
  } catch {
    // This folder is not the root of a repository.
  }
  return dirname(folder) === folder ? null : findCloneRoot(dirname(folder));
}

const HEAD_LIMIT = 1_024;

/**
 * Reads which branch a thread's folder is on without running git, so the answer is immediate and needs no sandbox.
 * Returns null outside a repository and on a detached HEAD. Returns undefined if only git can tell, as in a repository
 * that keeps its references in a reftable.
 */
export function readBranch({ folder, worktree }: WorkspaceRecord): string | null | undefined {
  const layout = worktree ? gitLayoutAt(worktree.path) : findGitLayout(folder);
  if (!layout) return worktree?.branch ?? null;
  const head = readStart(join(layout.gitDir, "HEAD"));
  if (/^[\da-f]{40,64}\n?$/.test(head)) return null;
  const branch = /^ref: refs\/heads\/([^\s\0]+)\n?$/.exec(head)?.[1];
  return branch === ".invalid" ? undefined : branch;
}

/** A sandboxed command may have put a link or a named pipe there. */
function readStart(file: string): string {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const bytes = Buffer.alloc(HEAD_LIMIT);
    return bytes.toString("utf8", 0, readSync(descriptor, bytes));
  } catch {
    return "";
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** The file or folder that git keeps during each operation. */
const MARKERS = [
  ["rebase", "rebase-merge"],
  ["rebase", "rebase-apply"],
  ["merge", "MERGE_HEAD"],
  ["cherry-pick", "CHERRY_PICK_HEAD"],
  ["revert", "REVERT_HEAD"],
  ["bisect", "BISECT_LOG"],
] as const;

export function operationInProgress(root: string): (typeof MARKERS)[number][0] | null {
  const layout = gitLayoutAt(root);
  return MARKERS.find(([, name]) => layout && existsSync(join(layout.gitDir, name)))?.[0] ?? null;
}

export function describeOperation(operation: string): string {
  return `git is in the middle of a ${operation}. Ask pi to finish or abort it.`;
}
