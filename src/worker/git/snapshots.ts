/**
 * Snapshots of a thread's folder. They hold the files' exact bytes, without ignored or oversized files, and never touch
 * the user's index, stash or references.
 */
import { accessSync, constants, linkSync, lstatSync, realpathSync, renameSync, rmSync, type Stats } from "node:fs";
import { readStatus } from "./changes.ts";
import { joinLines, pathBytes, splitLines } from "./quoted-paths.ts";
import { git, tryGit } from "./run.ts";
import type { SnapshotRepository } from "./snapshot-repository.ts";

export const SNAPSHOT_FILE_LIMIT = 10 * 1024 * 1024;

/** For each uncommitted file, by its quoted path, a value that changes whenever its content does. */
export type ContentIds = Readonly<Record<string, string>>;

export interface Snapshot {
  readonly tree: string;
  /** The commit that was checked out, or null if there was none. */
  readonly head: string | null;
  /** The quoted paths of the files that were left out for their size. */
  readonly oversized: readonly string[];
}

/** `contentIds` is empty unless it is wanted, because finding the uncommitted files takes one more pass over all files. */
export async function takeSnapshot(
  repository: SnapshotRepository,
  wantsContentIds: boolean,
): Promise<{ snapshot: Snapshot; contentIds: ContentIds }> {
  const { root, index: shared } = repository;
  // git replaces an index instead of writing into it, so a hard link is a private copy, and threads need no lock.
  const own = `${shared}.${process.pid}`;
  const run = (args: readonly string[], paths: readonly string[] = []): Promise<string> =>
    repository.git(args, { env: { GIT_INDEX_FILE: own }, input: joinLines(paths) });
  const readIndex = async (): Promise<Map<string, string>> =>
    new Map(
      splitLines(await run(["ls-files", "--stage"])).map((line) => line.split("\t").reverse() as [string, string]),
    );
  try {
    rmSync(own, { force: true });
    if (lstatSync(shared, { throwIfNoEntry: false })) linkSync(shared, own);
    const [listed, known, modified, head, status] = await Promise.all([
      git(root, ["ls-files", "--cached", "--others", "--exclude-standard"]).then((all) => new Set(splitLines(all))),
      readIndex(),
      run(["diff-files", "--name-only"]).then((all) => new Set(splitLines(all))),
      tryGit(root, ["rev-parse", "--quiet", "--verify", "HEAD"]),
      wantsContentIds ? readStatus(root) : null,
    ]);
    const inspect = inspectorOf(root);
    const stats = new Map(
      [...listed].filter((path) => modified.has(path) || !known.has(path)).map((path) => [path, inspect(path)]),
    );
    const sizeOf = (path: string): number => stats.get(path)?.size ?? NaN;
    const added = new Set([...stats.keys()].filter((path) => sizeOf(path) <= SNAPSHOT_FILE_LIMIT));
    const removed = [...known.keys()].filter((path) => !listed.has(path) || (stats.has(path) && !added.has(path)));
    if (removed.length > 0) await run(["update-index", "--force-remove", "--stdin"], removed);
    if (added.size > 0) await run(["update-index", "--add", "--remove", "--replace", "--stdin"], [...added]);
    const isUpdated = removed.length + added.size > 0;
    const [tree, ids] = await Promise.all([run(["write-tree"]), status && isUpdated ? readIndex() : known]);
    if (lstatSync(own, { throwIfNoEntry: false })) renameSync(own, shared);
    const oversized = [...stats.keys()].filter((path) => sizeOf(path) > SNAPSHOT_FILE_LIMIT);
    const idOf = (path: string): string =>
      ids.get(path) ?? (oversized.includes(path) ? `${sizeOf(path)} ${stats.get(path)?.mtimeMs}` : "");
    const contentIds = Object.fromEntries((status?.changed ?? []).map((path) => [path, idOf(path)]));
    return { snapshot: { tree, head, oversized }, contentIds };
  } finally {
    rmSync(own, { force: true });
  }
}

/** Maps the new path of each file that was renamed between two snapshots, with or without edits, to its old path. */
export async function listRenames(
  repository: SnapshotRepository,
  from: string,
  to: string,
): Promise<Map<string, string>> {
  const flags = ["-r", "--break-rewrites", "--find-renames", "--name-status", "--diff-filter=R"];
  const lines = splitLines(await repository.git(["diff-tree", ...flags, from, to, "--"]));
  return new Map(lines.map((line) => line.split("\t")).map(([, old = "", path = ""]) => [path, old]));
}

/** The result returns null for all but a readable file or a symbolic link, and for a path that leads through a link. */
function inspectorOf(root: string): (quoted: string) => Stats | null {
  const prefix = Buffer.from(`${realpathSync(root)}/`);
  const realFolders = new Set<string>();
  const isRealFolder = (folder: Buffer): boolean => {
    const key = folder.toString("latin1");
    if (folder.length < prefix.length || realFolders.has(key)) return true;
    if (lstatSync(folder).isDirectory() && isRealFolder(parentOf(folder))) realFolders.add(key);
    return realFolders.has(key);
  };
  return (quoted) => {
    const path = Buffer.concat([prefix, pathBytes(quoted)]);
    try {
      if (!isRealFolder(parentOf(path))) return null;
      const stats = lstatSync(path);
      if (stats.isFile() && stats.uid !== process.getuid?.()) accessSync(path, constants.R_OK);
      return stats.isFile() || stats.isSymbolicLink() ? stats : null;
    } catch {
      return null;
    }
  };
}

function parentOf(path: Buffer): Buffer {
  return path.subarray(0, path.lastIndexOf("/"));
}
