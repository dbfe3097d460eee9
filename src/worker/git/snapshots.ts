/**
 * Snapshots of a thread's folder, in a private repository in the home. They hold the files' exact bytes, without ignored
 * or oversized files, and never touch the user's index, stash or references.
 */
import {
  accessSync,
  constants,
  existsSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  type Stats,
} from "node:fs";
import { join } from "node:path";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import { type Home, nameFor } from "../../host/home.ts";
import { readStatus } from "./changes.ts";
import { currentSandbox, withGitIn } from "./confinement.ts";
import { ENV } from "./program.ts";
import { joinLines, pathBytes, splitLines } from "./quoted-paths.ts";
import { git } from "./run.ts";

const FILE_LIMIT = 10 * 1024 * 1024;

/** For each uncommitted file, by its quoted path, a value that changes whenever its content does. */
export type ContentIds = Readonly<Record<string, string>>;

export interface SnapshotPlace {
  readonly home: Home;
  /** All threads of a project share one repository, so that each file is stored once. */
  readonly projectFolder: string;
  /** The top of the working tree. */
  readonly root: string;
}

/** Stores the folder's files as the tree that `refs/NAME` names. */
export async function takeSnapshot({ home, projectFolder, root }: SnapshotPlace, name: string): Promise<ContentIds> {
  const repository = ensureRepository(join(home.snapshots, nameFor(projectFolder)));
  const list = ["ls-files", "--cached", "--others", "--exclude-standard"];
  const [{ changed, removed }, listed] = await Promise.all([readStatus(root), git(root, list)]);
  const stats = new Map(splitLines(listed).map((path) => [path, inspect(root, path)]));
  for (const path of removed) stats.delete(path);
  const kept = [...stats].flatMap(([path, stat]) =>
    stat && !stat.isDirectory() && stat.size <= FILE_LIMIT ? path : [],
  );
  const { tree, ids } = await inRepository(repository, () => writeTree(repository, root, kept));
  writeFileAtomic(join(repository, "refs", name), `${tree}\n`, false);
  const idOf = (stat: Stats | null = null): string => (stat?.isFile() ? `${stat.size} ${stat.mtimeMs}` : "");
  return Object.fromEntries(changed.map((path) => [path, ids.get(path) ?? idOf(stats.get(path))]));
}

/**
 * Compares the last two snapshots in `refs/GROUP`, by name. Maps the new path of each file that was renamed between them,
 * with or without edits, to its old path.
 */
export async function listRenames(
  { home, projectFolder, root }: SnapshotPlace,
  group: string,
): Promise<Map<string, string>> {
  const repository = join(home.snapshots, nameFor(projectFolder));
  const names = readdirSync(join(repository, "refs", group)).filter((name) => !name.includes("."));
  const refs = names
    .toSorted()
    .slice(-2)
    .map((name) => `refs/${group}/${name}`);
  if (refs.length < 2) return new Map();
  const args = [
    "diff-tree",
    "-r",
    "--break-rewrites",
    "--find-renames",
    "--name-status",
    "--diff-filter=R",
    ...refs,
    "--",
  ];
  const output = await inRepository(repository, () => git(root, args, { env: privateEnvironment(repository) }));
  return new Map(
    splitLines(output)
      .map((line) => line.split("\t"))
      .map(([, from = "", to = ""]) => [to, from]),
  );
}

/** Commands cannot reach the repository, so it is used from a second sandbox. */
function inRepository<T>(repository: string, action: () => Promise<T>): Promise<T> {
  return withGitIn(currentSandbox()?.companion({ alsoWritable: repository }) ?? null, action);
}

/** Returns null for a file that is gone, or that this user cannot read. */
function inspect(root: string, quoted: string): Stats | null {
  const path = Buffer.concat([Buffer.from(`${root}/`), pathBytes(quoted)]);
  try {
    const stats = lstatSync(path);
    if (stats.isFile() && stats.uid !== process.getuid?.()) accessSync(path, constants.R_OK);
    return stats.isFile() || stats.isSymbolicLink() || stats.isDirectory() ? stats : null;
  } catch {
    return null;
  }
}

function ensureRepository(folder: string): string {
  if (existsSync(join(folder, "HEAD"))) return folder;
  for (const name of ["objects", "refs", "indexes"]) mkdirSync(join(folder, name), { recursive: true, mode: 0o700 });
  writeFileAtomic(join(folder, "info", "attributes"), "* -text -filter -ident -working-tree-encoding\n");
  writeFileAtomic(join(folder, "HEAD"), "ref: refs/heads/none\n");
  return folder;
}

/** The environment in which git uses the private repository, and none of the user's configuration. */
export function privateEnvironment(repository: string): Record<string, string> {
  return { ...ENV, GIT_DIR: repository, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
}

/**
 * The folder's index lets git skip the files that have not changed. git replaces an index instead of writing into it, so
 * a hard link is a private copy, and threads that share a folder need no lock.
 */
async function writeTree(
  repository: string,
  root: string,
  paths: readonly string[],
): Promise<{ tree: string; ids: Map<string, string> }> {
  const shared = join(repository, "indexes", nameFor(root));
  const own = `${shared}.${process.pid}`;
  const env = { ...privateEnvironment(repository), GIT_WORK_TREE: root, GIT_INDEX_FILE: own };
  const update = (flags: readonly string[], some: readonly string[]): Promise<string> =>
    git(root, ["update-index", ...flags, "--stdin"], { env, input: joinLines(some) });
  try {
    if (existsSync(shared)) linkSync(shared, own);
    await update(["--add", "--remove", "--replace"], paths);
    const entries = splitLines(await git(root, ["ls-files", "--stage"], { env })).map((line) => line.split("\t"));
    const ids = new Map(entries.map(([id = "", path = ""]) => [path, id]));
    const wanted = new Set(paths);
    const stale = [...ids.keys()].filter((path) => !wanted.has(path));
    if (stale.length > 0) await update(["--force-remove"], stale);
    for (const path of stale) ids.delete(path);
    const tree = await git(root, ["write-tree"], { env });
    if (existsSync(own)) renameSync(own, shared);
    return { tree, ids };
  } finally {
    rmSync(own, { force: true });
  }
}
