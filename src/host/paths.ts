/** Small questions about paths and the files at them, and paths as the user wrote them. */
import { chmodSync, type Dirent, lstatSync, readdirSync, realpathSync, type Stats } from "node:fs";
import { rm } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join, resolve } from "node:path";

/** A folder counts as being within itself. */
export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder === "/" ? folder : `${folder}/`);
}

export function isWithinAny(path: string, folders: readonly string[]): boolean {
  return folders.some((folder) => isWithin(path, folder));
}

/** Follows symbolic links as far as the path exists. */
export function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return path === "/" ? path : join(realPath(dirname(path)), basename(path));
  }
}

/** Does not follow a symbolic link. Returns null if the path is missing or out of reach. */
export function inspect(path: string): Stats | null {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) ?? null;
  } catch {
    return null;
  }
}

/** Changes when another file takes the path's place, but not when the file's content changes. */
export function identityOf(path: string): string {
  const stats = inspect(path);
  // The inode number of a removed file is soon used again.
  return stats ? `${stats.dev}:${stats.ino}:${stats.birthtimeMs}` : "missing";
}

export function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** The nearest comes first. */
export function ancestorsOf(path: string): string[] {
  return path === "/" ? [] : [dirname(path), ...ancestorsOf(dirname(path))];
}

/** Changes whenever the file is written or replaced. */
export function stampOf(stats: Stats | null): string {
  return stats ? `${stats.ino}:${stats.size}:${stats.mtimeMs}` : "missing";
}

/** The files and symbolic links at or under `path`. No link is followed. */
export function filesUnder(path: string): string[] {
  const stats = inspect(path);
  if (!stats?.isDirectory()) return stats ? [path] : [];
  return entriesOf(path).flatMap((entry) =>
    entry.isDirectory() ? filesUnder(join(path, entry.name)) : join(path, entry.name),
  );
}

/** Whether one of the folders between `root` and the relative `path` exists as something other than a real folder. */
export function hasLinkAbove(root: string, path: string): boolean {
  const parent = dirname(path);
  return parent !== "." && (hasLinkAbove(root, parent) || inspect(join(root, parent))?.isDirectory() === false);
}

/** The absolute folders of a PATH. */
export function splitSearchPath(path: string): string[] {
  return path.split(delimiter).filter((folder) => isAbsolute(folder));
}

/** Searches `folders` as a shell searches the PATH. */
export function findProgram(names: readonly string[], folders: readonly string[]): string | null {
  const candidates = folders.flatMap((folder) => names.map((name) => join(folder, name)));
  const isProgram = (stats: Stats | null): boolean => stats !== null && stats.isFile() && (stats.mode & 0o111) !== 0;
  return candidates.find((path) => isProgram(inspect(realPath(path)))) ?? null;
}

/** The ending of a folder's name while its files are being deleted. */
export const REMOVED = ".removed";

/** Some tools, such as Go, make the folders that they download read-only. */
export async function deleteFolder(folder: string): Promise<void> {
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true });
  const makeWritable = (path: string): void => {
    chmodSync(path, 0o700);
    for (const entry of entriesOf(path)) if (entry.isDirectory()) makeWritable(join(path, entry.name));
  };
  await remove().catch(() => {
    makeWritable(folder);
    return remove();
  });
}

/**
 * Resolves a path that the user typed, and expands `~`. `npm start` changes to the clone's root, so a relative path is
 * resolved from the folder in which the user ran npm.
 */
export function userPath(path: string, from?: string): string {
  const { npm_package_name: runBy, INIT_CWD: typedIn } = process.env;
  const expanded = path === "~" || path.startsWith("~/") ? join(homedir(), path.slice(1)) : path;
  return resolve(from ?? ((runBy === "pi-tiller" && typedIn) || "."), expanded);
}

/** pi's own folder, with the user's logins and settings. */
export function piFolder(): string {
  return userPath(process.env.PI_CODING_AGENT_DIR || "~/.pi/agent");
}
