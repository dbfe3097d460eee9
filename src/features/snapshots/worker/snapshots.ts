/**
 * Snapshots of a thread's folder. They hold the files' exact bytes, without ignored or oversized files, and never touch
 * the user's index, stash or references.
 */
import {
  accessSync,
  constants,
  existsSync,
  linkSync,
  lstatSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
} from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { hasLinkAbove } from "../../../host/paths.ts";
import { pathspecsOf, readStatus } from "../../../worker/git/changes.ts";
import { currentSandbox } from "../../../worker/git/confinement.ts";
import { displayPath, joinLines, pathBytes, splitLines } from "../../../worker/git/quoted-paths.ts";
import { git, splitNul } from "../../../worker/git/run.ts";
import type { ThreadRepository } from "../../../worker/git/thread-repository.ts";
import { readModes, stampFiles } from "./file-state.ts";
import { readGitState } from "./git-state.ts";
import type { FolderState, SnapshotRepository } from "./repository.ts";

export const SNAPSHOT_FILE_LIMIT = 10 * 1024 * 1024;

/** Their names must fit one command line. */
const LARGE_FILES_CHECKED = 500;

/** These decide which tracked files a sparse checkout has. */
export const SPARSE_SETTINGS = [".git/info/sparse-checkout", ".git/config.worktree"];

/** For each uncommitted file, by its quoted path, a value that changes whenever its content does. */
export type ContentIds = Readonly<Record<string, string>>;

const paths = v.pipe(v.array(v.string()), v.readonly());

export const snapshotSchema = v.object({
  tree: v.string(),
  /** The commit that was checked out, or null if there was none. */
  head: v.nullable(v.string()),
  /** The quoted paths of the files that were left out for their size. */
  oversized: paths,
  /** Names the rest of what was recorded: see `SnapshotRepository.readState`. */
  state: v.optional(v.string()),
});
export type Snapshot = v.InferOutput<typeof snapshotSchema>;

/** A move of the branch, between two commits, that is not by the thread's own commits: a pull, a merge or a switch. */
const pullSchema = v.object({ from: v.string(), to: v.string() });
export type Pull = v.InferOutput<typeof pullSchema>;

/** The changes between two snapshots. All paths are quoted. */
export const spanSchema = v.object({
  before: snapshotSchema,
  after: snapshotSchema,
  /** The files that only `after` has, although they existed before. See uncovered.ts. */
  uncovered: v.optional(paths),
  /** The changed files that had someone else's uncommitted changes in `before`. */
  foreign: v.optional(paths),
  /** The changed files that another thread or a person has changed. */
  others: v.optional(paths),
  /** The changed files that another thread or a person may have changed, because they were at work at the same time. */
  uncertain: v.optional(paths),
  pulls: v.optional(v.array(pullSchema)),
});

export type Span = v.InferOutput<typeof spanSchema> & {
  /** Only the changes to these files count. */
  readonly paths?: readonly string[] | undefined;
  /** The span is a restore, so a file that it added is known to be new, whatever the rules ignore. */
  readonly isRestore?: boolean;
};

export interface TakenSnapshot {
  readonly snapshot: Snapshot;
  readonly state: FolderState;
  /** It is empty for a worktree, all of whose changes are its thread's. */
  readonly contentIds: ContentIds;
  /** The size of the files that had changed since the folder's last snapshot. */
  readonly addedBytes: number;
}

/** `worktree` is null in the project's own folder. */
export async function takeSnapshot(
  repository: SnapshotRepository,
  worktree: ThreadRepository | null,
): Promise<TakenSnapshot> {
  const { root, scope, index: shared } = repository;
  const isGitReadOnly = !worktree && currentSandbox() !== null;
  const list = async (...flags: string[]): Promise<string[]> =>
    splitLines(await git(root, ["ls-files", "--others", "--exclude-standard", ...flags, ...pathspecsOf(scope)]));
  // git replaces an index instead of writing into it, so a hard link is a private copy, and threads need no lock.
  const own = `${shared}.${process.pid}`;
  const run = (args: readonly string[], lines: readonly string[] = []): Promise<string> =>
    repository.git(args, { env: { GIT_INDEX_FILE: own }, input: joinLines(lines) });
  const readIndex = async (): Promise<Map<string, string>> =>
    new Map(
      splitLines(await run(["ls-files", "--stage"])).map((line) => line.split("\t").reverse() as [string, string]),
    );
  try {
    rmSync(own, { force: true });
    if (lstatSync(shared, { throwIfNoEntry: false })) linkSync(shared, own);
    const [listed, ignored, known, modified, gitState, status] = await Promise.all([
      list("--cached").then((all) => new Set(all)),
      list("--ignored", "--directory"),
      readIndex(),
      run(["diff-files", "--name-only"]).then((all) => new Set(splitLines(all))),
      readGitState(root, worktree, isGitReadOnly),
      worktree ? null : readStatus(scope),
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
    // git lists a submodule or another repository like a file.
    const nested = [...stats].flatMap(([path, found]) => (found ? [] : displayPath(path)));
    const unrecorded = [
      ...ignored,
      ...oversized,
      ...(worktree ? [".git/config"] : []),
      ...(existsSync(join(root, ".git/info/sparse-checkout")) ? SPARSE_SETTINGS : []),
    ].map(displayPath);
    const files = [...listed].filter((path) => added.has(path) || !stats.has(path)).map(displayPath);
    const state = {
      git: gitState,
      committedLarge: await listCommitted(root, oversized),
      modes: readModes(root, files),
      unrecorded: stampFiles(
        root,
        unrecorded,
        nested.filter((path) => isRepository(root, path)),
      ),
    };
    const snapshot = { tree, head: gitState.head || null, oversized, state: repository.writeState(state) };
    return { snapshot, state, contentIds, addedBytes: [...added].reduce((sum, path) => sum + sizeOf(path), 0) };
  } finally {
    rmSync(own, { force: true });
  }
}

/** Those of the quoted paths whose files are as the last commit has them. */
async function listCommitted(root: string, some: readonly string[]): Promise<string[]> {
  if (some.length === 0) return [];
  const args = [
    "status",
    "--porcelain",
    "--untracked-files=all",
    "--no-renames",
    "-z",
    "--",
    ...some.slice(0, LARGE_FILES_CHECKED).map(displayPath),
  ];
  const changed = splitNul(await git(root, args, { env: { GIT_LITERAL_PATHSPECS: "1" } })).map((entry) =>
    entry.slice(3),
  );
  return some
    .slice(0, LARGE_FILES_CHECKED)
    .map(displayPath)
    .filter((path) => !changed.includes(path));
}

function isRepository(root: string, path: string): boolean {
  return !hasLinkAbove(root, join(path, ".git")) && existsSync(join(root, path, ".git"));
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
