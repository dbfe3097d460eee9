/**
 * Finds a repository's git folders from the files alone. git's own search cannot be trusted beside a sandbox: a command
 * can make it skip the real repository by damaging HEAD, and then accept one that the command has written.
 */
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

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
