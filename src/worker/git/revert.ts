/** Puts one changed file back as a commit has it. */
import { readStatus, withIndexCopy, writeWorkingTree } from "./changes.ts";
import type { ComparedFile } from "./compare.ts";
import { displayPath, joinLines } from "./quoted-paths.ts";
import { git, lastCommitOf } from "./run.ts";

/**
 * Returns false, and changes nothing, if the file is neither as in the commit nor as it was when it was compared, or if
 * it would have to change although it may not.
 */
export async function restoreFromCommit(
  root: string,
  commit: string,
  { paths, id, isSubmodule }: Omit<ComparedFile, "change">,
  mayChange: boolean,
): Promise<boolean> {
  if (isSubmodule) throw new Error("this is a submodule. Ask pi to revert it.");
  const literal = { GIT_LITERAL_PATHSPECS: "1" };
  const status = await readStatus(root);
  const changed = status.changed.filter((path) => paths.includes(path));
  const now = await writeWorkingTree(root, { ...status, changed }, { over: await lastCommitOf(root) });
  const list = (tree: string, some: readonly string[]): Promise<string> =>
    git(root, ["ls-tree", tree, "--", ...some.map(displayPath)], { env: literal });
  const [wanted, present, last] = await Promise.all([
    list(commit, paths),
    list(now, paths),
    list(now, paths.slice(-1)),
  ]);
  if (wanted === present) return true;
  if (!mayChange || present !== last || (last.split(/\s/)[2] ?? null) !== id) return false;
  // The copy of the index has every file, so that git also deletes one that is untracked.
  await withIndexCopy(root, async (env) => {
    await git(root, ["read-tree", now], { env });
    const args = ["restore", `--source=${commit}`, "--worktree", "--pathspec-from-file=-"];
    await git(root, args, { env: { ...env, ...literal }, input: joinLines(paths) });
  });
  return true;
}
