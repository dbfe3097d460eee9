/** The part of a working tree that is a thread's. Its snapshots, diffs, undos and commits never reach outside that part. */
import { join, relative } from "node:path";
import type { Home } from "../../host/home.ts";
import { inspect, isWithin, realPath, stampOf } from "../../host/paths.ts";
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import { currentSandbox } from "./confinement.ts";
import { findGitLayout, type GitLayout } from "./layout.ts";
import { displayPath } from "./quoted-paths.ts";
import { tryGitSync } from "./run.ts";

export interface Scope {
  /** The top of the working tree. All paths are relative to it. */
  readonly root: string;
  /** The project's folder, or an empty string for the whole working tree. */
  readonly prefix: string;
  /** tiller's home, if it is inside the project's folder. */
  readonly excluded?: string;
}

/** For each folder below the top of a repository: whether that tracked it, when its index had this stamp. */
const tracked = new Map<string, { readonly stamp: string; readonly isTracked: boolean }>();

/** Returns null unless the folder is the top of a repository, or has a file that a repository above it tracks. */
export function findRepository(folder: string): GitLayout | null {
  const layout = findGitLayout(folder);
  if (!layout || layout.root === folder) return layout;
  const stamp = stampOf(inspect(join(layout.gitDir, "index")));
  if (tracked.get(folder)?.stamp !== stamp) {
    const path = relative(layout.root, folder);
    const finds = (...args: string[]): boolean =>
      Boolean(
        tryGitSync(layout.root, [
          "--git-dir",
          layout.gitDir,
          "--literal-pathspecs",
          "-c",
          "core.fsmonitor=false",
          ...args,
        ]),
      );
    tracked.set(folder, {
      stamp,
      isTracked: finds("ls-tree", "-d", "HEAD", "--", path) || finds("ls-files", "--", path),
    });
  }
  return tracked.get(folder)?.isTracked ? layout : null;
}

/** Returns null if the thread's folder has no repository. */
export function scopeOf({ home, record }: { readonly home: Home; readonly record: WorkspaceRecord }): Scope | null {
  if (record.worktree) return { root: record.worktree.path, prefix: "" };
  const root = findRepository(record.folder)?.root;
  if (root === undefined) return null;
  const homeFolder = realPath(home.root);
  const hasHome = isWithin(homeFolder, record.folder) && homeFolder !== record.folder;
  return { root, prefix: relative(root, record.folder), ...(hasHome && { excluded: relative(root, homeFolder) }) };
}

export function requireScope(place: Parameters<typeof scopeOf>[0]): Scope {
  const scope = scopeOf(place);
  if (scope) return scope;
  const fix = currentSandbox()
    ? "Run `git init` on the machine, and use /clear."
    : "Ask pi to run `git init` and commit.";
  throw new Error(`this folder is not a git repository, so there is nothing to compare it with. ${fix}`);
}

/** The last arguments of a git command that must stay within the scope. */
export function pathspecsOf({ prefix, excluded }: Scope): string[] {
  return [
    "--",
    ...(prefix ? [`:(top,literal)${prefix}`] : []),
    ...(excluded ? [`:(top,literal,exclude)${excluded}`] : []),
  ];
}

/** `path` is quoted. */
export function isInScope({ prefix, excluded }: Scope, path: string): boolean {
  const name = displayPath(path);
  return (prefix === "" || isWithin(name, prefix)) && !(excluded !== undefined && isWithin(name, excluded));
}
