/** Finds and stages the uncommitted changes in a folder. Nothing here modifies the folder's files or its git index. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type GitOptions, runProgram } from "./program.ts";
import { displayPath, joinLines, splitLines } from "./quoted-paths.ts";
import { git } from "./run.ts";
import { pathspecsOf, type Scope } from "./scope.ts";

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
