/**
 * Finds and stages the uncommitted changes in a thread's scope, which is its part of a working tree. Its snapshots,
 * diffs, undos and commits never reach outside that part. Nothing here modifies the folder's files or its git index.
 */
import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import type { Home } from "../../host/home.ts";
import { inspect, isWithin, realPath, stampOf } from "../../host/paths.ts";
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import { currentSandbox } from "./confinement.ts";
import { findGitLayout, type GitLayout } from "./layout.ts";
import { displayPath, joinLines, splitLines } from "./quoted-paths.ts";
import { git, type GitOptions, runProgram, tryGitSync } from "./run.ts";

/** Every path is quoted, and relative to the repository's root. */
export interface Status {
  /** All that a commit could contain. */
  readonly changed: readonly string[];
  /** Those of `changed` that are deleted. Such a path may still exist: as an ignored file, or behind a symbolic link. */
  readonly removed: readonly string[];
  /** Those of `changed` that the last commit lacks. */
  readonly added: readonly string[];
  readonly conflicted: readonly string[];
  /** Submodules with uncommitted changes, and other repositories inside this one. No commit here can contain those. */
  readonly nested: readonly string[];
}

/** How many fields precede the path in each kind of line. */
const FIELDS: Readonly<Record<string, number>> = { "1": 8, u: 10, "?": 1 };

export async function readStatus(where: Scope | string): Promise<Status> {
  const [folder, pathspecs] = typeof where === "string" ? [where, []] : [where.root, pathspecsOf(where)];
  const args = ["status", "--porcelain=v2", "--untracked-files=all", "--no-renames", ...pathspecs];
  const env = { GIT_CONFIG_PARAMETERS: "'core.quotePath=true' 'status.relativePaths=false'" };
  const entries = splitLines(await git(folder, args, { env })).flatMap((line) => {
    const fields = line.split(" ");
    const [kind = "", states = "", submodule = ""] = fields;
    if (FIELDS[kind] === undefined) return [];
    const path = fields.slice(FIELDS[kind]).join(" ");
    const isRepository = kind === "?" && /\/"?$/.test(path);
    const isNested = isRepository || (kind !== "?" && /^S.(M|.U)/.test(submodule));
    const isChanged = !isNested || (!isRepository && (states[0] !== "." || submodule[1] === "C"));
    return [
      {
        kind,
        path,
        isNested,
        isChanged,
        isRemoved: kind === "1" && states.includes("D"),
        isAdded: kind === "?" || states.includes("A"),
      },
    ];
  });
  const pathsOf = (test: (entry: (typeof entries)[number]) => boolean): Set<string> =>
    new Set(entries.filter(test).map(({ path }) => path));
  const untracked = pathsOf(({ kind }) => kind === "?");
  return {
    changed: [...pathsOf(({ isChanged }) => isChanged)],
    removed: [...pathsOf(({ isRemoved, path }) => isRemoved && !untracked.has(path))],
    added: [...pathsOf(({ isAdded }) => isAdded)],
    conflicted: [...pathsOf(({ kind }) => kind === "u")],
    nested: [...pathsOf(({ isNested }) => isNested)],
  };
}

export function describeNested({ nested }: Status): string[] {
  const names = nested.slice(0, 3).map(displayPath).join(", ") + (nested.length > 3 ? " and more" : "");
  return nested.length === 0
    ? []
    : [
        `Not included: the changes inside ${names}, which is a submodule or a repository of its own. Ask pi to commit there.`,
      ];
}

/** Sets those of the status's paths that are in `paths` to their working files, in the index that `options` selects. */
export async function stage(
  root: string,
  status: Status,
  paths: readonly string[],
  options: GitOptions = {},
): Promise<void> {
  const removed = new Set(status.removed);
  const update = async (flags: readonly string[], some: readonly string[]): Promise<unknown> =>
    some.length > 0 && git(root, ["update-index", ...flags, "--stdin"], { ...options, input: joinLines(some) });
  await update(
    ["--force-remove"],
    paths.filter((path) => removed.has(path)),
  );
  await update(
    ["--add", "--remove", "--replace"],
    paths.filter((path) => !removed.has(path)),
  );
}

/** The caller must remove the folder. Without a template, `mktemp` on macOS ignores TMPDIR, which a sandbox relies on. */
export function makeScratchFolder(cwd: string): Promise<string> {
  return runProgram("sh", cwd, ["-c", 'mktemp -d "${TMPDIR:-/tmp}/tiller-git-XXXXXXXX"']);
}

/** Runs `use` with the environment in which git works on a copy of the index. */
export async function withIndexCopy<T>(root: string, use: (env: Record<string, string>) => Promise<T>): Promise<T> {
  // Programs handle the files, because in a sandbox they are not at the same paths as for this process.
  const scratch = await makeScratchFolder(root);
  const env = { GIT_INDEX_FILE: join(scratch, "index") };
  try {
    // The copy keeps the modification time, by which git recognises the entries that may be stale.
    const index = await git(root, ["rev-parse", "--path-format=absolute", "--git-path", "index"]);
    if (existsSync(index)) await runProgram("cp", root, ["-p", index, env.GIT_INDEX_FILE]);
    return await use(env);
  } finally {
    await runProgram("rm", "/", ["-rf", scratch]);
  }
}

/**
 * Writes a git tree with the working files of `status.changed`, and returns its id. All other files are as in the commit
 * `over`, or without one as in the index.
 */
export function writeWorkingTree(
  root: string,
  status: Status,
  { over, ...options }: GitOptions & { readonly over?: string } = {},
): Promise<string> {
  return withIndexCopy(root, async (index) => {
    const env = { ...options.env, ...index };
    if (over !== undefined) await git(root, ["read-tree", "--reset", over], { env });
    await stage(root, status, status.changed, { ...options, env });
    return git(root, ["write-tree"], { env });
  });
}

/** For each path at which the trees differ, its mode and id in `to`, or "" if it has none there. Paths are quoted. */
export async function listChangedVersions(
  root: string,
  from: string,
  to: string,
  options?: GitOptions,
): Promise<Map<string, string>> {
  const lines = splitLines(await git(root, ["diff-tree", "-r", "--raw", from, to, "--"], options));
  return new Map(
    lines.map((line) => {
      const [fields = "", path = ""] = line.split("\t");
      const [, mode, , id, status] = fields.split(" ");
      return [path, status === "D" ? "" : `${mode} ${id}`];
    }),
  );
}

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
