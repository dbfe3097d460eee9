/** What a git tree cannot hold about a folder: the files' permissions, and which files no snapshot has. Paths are not quoted. */
import { dirname, join } from "node:path";
import { entriesOf, hasLinkAbove, inspect, stampOf } from "../../../host/paths.ts";
import { runProgram } from "../../../worker/git/run.ts";

/** A folder with more entries than this is stamped as a whole, so that a large one does not delay each turn. */
const ENTRIES_STAMPED = { ignored: 2_000, nested: 20_000, all: 40_000 } as const;

/** For each file, and each folder with a slash at its end, whose permissions differ from those that git would give it. */
export type Modes = Readonly<Record<string, number>>;

/** For each path, a value that changes with the file. A path that ends in a slash stands for a whole folder. */
export type Stamps = Readonly<Record<string, string>>;

/** The stamp of a cache or a `node_modules` ends in this. */
export const CACHE_MARK = ":cache";

// Reading the mask changes it for a moment, so that is done once, before this process creates any file.
const UMASK = process.umask();

function usualModeOf(mode: number, isFolder: boolean): number {
  return (isFolder || mode & 0o100 ? 0o777 : 0o666) & ~UMASK;
}

/** The folders that contain these files, each with a slash at its end. */
export function foldersOf(paths: Iterable<string>): Set<string> {
  const folders = new Set<string>();
  for (const path of paths)
    for (let each = dirname(path); each !== "." && !folders.has(`${each}/`); each = dirname(each))
      folders.add(`${each}/`);
  return folders;
}

export function readModes(root: string, files: readonly string[]): Modes {
  const unusual = [...files, ...foldersOf(files)].flatMap((path) => {
    const stats = inspect(`${root}/${path}`);
    if (!stats || stats.isSymbolicLink()) return [];
    const mode = stats.mode & 0o777;
    return mode === usualModeOf(mode, stats.isDirectory()) ? [] : [[path, mode] as const];
  });
  return Object.fromEntries(unusual);
}

/** Gives each of `paths` its mode in `modes`, or else the usual one. It runs where the thread's commands do. */
export async function writeModes(root: string, paths: Iterable<string>, modes: Modes): Promise<void> {
  const changes = [...paths].flatMap((path) => {
    const name = path.replace(/\/$/, "");
    const stats = hasLinkAbove(root, name) ? null : inspect(join(root, name));
    if (!(name === path ? stats?.isFile() : stats?.isDirectory()) || !stats) return [];
    const usual = usualModeOf(stats.mode, stats.isDirectory());
    const wanted = Object.hasOwn(modes, path) ? (modes[path] ?? usual) : usual;
    // Whether a file is executable is part of its version in a snapshot, which has been restored already.
    const mode = stats.isFile() && (wanted ^ stats.mode) & 0o100 ? withExecutable(wanted, stats.mode & 0o100) : wanted;
    return mode === (stats.mode & 0o777) ? [] : { name, mode };
  });
  for (const [mode, some] of Map.groupBy(changes, (change) => change.mode)) {
    const input = some.map(({ name }) => `./${name}\0`).join("");
    await runProgram("xargs", root, ["-0", "chmod", mode.toString(8)], { input });
  }
}

function withExecutable(mode: number, isExecutable: number): number {
  return isExecutable ? mode | ((mode & 0o444) >> 2) : mode & 0o666;
}

/** `ignored` and `nested` may name folders. `nested` are submodules and other repositories. No link is followed. */
export function stampFiles(root: string, ignored: readonly string[], nested: readonly string[]): Stamps {
  const stamps: [string, string][] = [];
  for (const [paths, limit] of [
    [nested, ENTRIES_STAMPED.nested],
    [ignored, ENTRIES_STAMPED.ignored],
  ] as const) {
    for (const path of paths.map((each) => each.replace(/\/$/, ""))) {
      const stats = inspect(join(root, path));
      const files = stats?.isDirectory()
        ? listFiles(root, path, Math.min(limit, ENTRIES_STAMPED.all - stamps.length))
        : [path];
      for (const name of stats ? (files ?? [`${path}/`]) : []) {
        const isCache = files !== null && name.endsWith("/");
        stamps.push([name, stampOf(inspect(join(root, name))) + (isCache ? CACHE_MARK : "")]);
      }
    }
  }
  return Object.fromEntries(stamps);
}

/** A cache or a `node_modules` is listed as one folder. Returns null if there are more than `limit` entries. */
function listFiles(root: string, top: string, limit: number): string[] | null {
  const [folders, files] = [[top], [] as string[]];
  // Iterating an array also visits the items that are added meanwhile.
  for (const folder of folders) {
    const entries = /(^|\/)node_modules$/.test(folder) ? null : entriesOf(join(root, folder));
    if (!entries || entries.some(({ name }) => name === "CACHEDIR.TAG")) files.push(`${folder}/`);
    else
      for (const entry of entries)
        if (entry.name !== ".git") (entry.isDirectory() ? folders : files).push(`${folder}/${entry.name}`);
    if (folders.length + files.length > limit) return null;
  }
  return files;
}
