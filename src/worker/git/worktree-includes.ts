/** Copies into a new worktree the ignored files that the project's `.worktreeinclude` names, such as `.env`. */
import { constants, copyFileSync, lstatSync, mkdirSync, type Stats } from "node:fs";
import { dirname, join } from "node:path";
import { describeSize } from "../../protocol/text.ts";
import { withGitInVariant } from "./confinement.ts";
import { findGitLayout } from "./layout.ts";
import { git, splitNul } from "./run.ts";

const LIST_FILE = ".worktreeinclude";
const LIMITS = { files: 5_000, bytes: 500 * 1024 * 1024 } as const;

/** It follows no symbolic link on either side, and replaces no file. Returns a warning, if there is one. */
export async function copyIncludedFiles(projectFolder: string, worktreePath: string): Promise<string | null> {
  const root = findGitLayout(projectFolder)?.root;
  if (root === undefined) return null;
  // A project that is a subfolder of its repository may have a list of its own.
  const folders = [...new Set([root, projectFolder])].filter((folder) => inspect(join(folder, LIST_FILE)));
  if (folders.length === 0) return null;
  if (!folders.every((folder) => inspect(join(folder, LIST_FILE))?.isFile()))
    return `${LIST_FILE} is not an ordinary file, so nothing was copied into the worktree.`;
  const paths = await withGitInVariant({ root, folder: root }, async () => {
    const args = ["ls-files", "-z", "--others", "--ignored", `--exclude-per-directory=${LIST_FILE}`];
    const input = await git(root, args);
    // It fails if none of the paths is ignored.
    return splitNul(await git(root, ["check-ignore", "-z", "--stdin"], { input }).catch(() => ""));
  });
  const bytes = paths.reduce((sum, path) => sum + (inspect(join(root, path))?.size ?? 0), 0);
  if (paths.length > LIMITS.files || bytes > LIMITS.bytes) {
    const found = `${paths.length} files with ${describeSize(bytes)}`;
    return `${LIST_FILE} names ${found}, so none was copied: the limit is ${LIMITS.files} files and ${describeSize(LIMITS.bytes)}. Install dependencies with the project's "setup" instead.`;
  }
  const refused: string[] = [];
  for (const path of paths) {
    if (!inspect(join(root, path))?.isFile() || hasLinkAbove(root, path) || hasLinkAbove(worktreePath, path))
      refused.push(path);
    else if (!inspect(join(worktreePath, path))) {
      mkdirSync(dirname(join(worktreePath, path)), { recursive: true });
      copyFileSync(join(root, path), join(worktreePath, path), constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    }
  }
  if (refused.length === 0) return null;
  return `Not copied into the worktree, because a symbolic link is never followed: ${refused.slice(0, 5).join(", ")}`;
}

function inspect(path: string): Stats | undefined {
  return lstatSync(path, { throwIfNoEntry: false });
}

/** Whether one of the folders above `path` exists as something other than a real folder. */
function hasLinkAbove(root: string, path: string): boolean {
  const parent = dirname(path);
  return parent !== "." && (hasLinkAbove(root, parent) || inspect(join(root, parent))?.isDirectory() === false);
}
