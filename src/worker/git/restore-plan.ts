/**
 * Works out how to take back changes between snapshots without losing what was edited since. Each file is merged three
 * ways: the base is the file after the change, one side is the file now, and the other is the file before the change.
 * Nothing here modifies the working tree. All paths are quoted.
 */
import { lstatSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import type { ConflictPolicy } from "../../protocol/jobs.ts";
import { displayPath, joinLines, splitLines } from "./quoted-paths.ts";
import type { SnapshotRepository } from "./snapshot-repository.ts";
import type { Snapshot } from "./snapshots.ts";

/** A file's mode and the id of its content, with a space between. It is null where there is no file. */
export type FileVersion = string | null;

export interface FileUpdate {
  readonly path: string;
  readonly from: FileVersion;
  readonly to: FileVersion;
}

/** The changes between two snapshots, or only those to `paths`. */
export interface Span {
  readonly before: Snapshot;
  readonly after: Snapshot;
  readonly paths?: readonly string[] | undefined;
  /** The files that only `after` has, although they existed before. See uncovered.ts. */
  readonly uncovered?: readonly string[] | undefined;
  /** The changed files that had someone else's uncommitted changes in `before`. */
  readonly foreign?: readonly string[] | undefined;
  /** The span is a restore, so a file that it added is known to be new, whatever the rules ignore. */
  readonly isRestore?: boolean;
}

export interface RestorePlan {
  readonly updates: readonly FileUpdate[];
  /** The files whose update keeps later edits. */
  readonly merged: ReadonlySet<string>;
  /** The files whose later edits overlap the changes. They have an update only if the policy is `overwrite`. */
  readonly conflicts: readonly string[];
  /** The files that are left as they are, because no snapshot holds what an update would replace or bring back. */
  readonly skipped: readonly string[];
}

export async function listUpdates(repository: SnapshotRepository, from: string, to: string): Promise<FileUpdate[]> {
  const versionOf = (mode = "", id = ""): FileVersion => (mode === "000000" ? null : `${mode} ${id}`);
  return splitLines(await repository.git(["diff-tree", "-r", "--raw", from, to, "--"])).map((line) => {
    const [fields = "", path = ""] = line.slice(1).split("\t");
    const [fromMode, toMode, fromId, toId] = fields.split(" ");
    return { path, from: versionOf(fromMode, fromId), to: versionOf(toMode, toId) };
  });
}

export async function listVersions(repository: SnapshotRepository, tree: string): Promise<Map<string, string>> {
  const lines = splitLines(await repository.git(["ls-tree", "-r", tree])).map((line) => line.split("\t"));
  return new Map(lines.map(([fields = "", path = ""]) => [path, fields.replace(" blob", "")]));
}

/** `spans` are in the order in which they happened. */
export async function planRestore(
  repository: SnapshotRepository,
  current: Snapshot,
  spans: readonly Span[],
  policy: ConflictPolicy,
): Promise<RestorePlan> {
  const now = await listVersions(repository, current.tree);
  const wanted = new Map<string, FileVersion>();
  const [merged, conflicts, skipped] = [new Set<string>(), new Set<string>(), new Set<string>()];
  // These go back only as far as the snapshots know them, because a later span may have moved or deleted them.
  const kept = new Set<string>();
  const oversized = new Set(current.oversized);
  for (const { before, after, paths, uncovered = [], isRestore } of spans.toReversed()) {
    const all = await listUpdates(repository, after.tree, before.tree);
    const unseen = new Set([
      ...before.oversized,
      ...uncovered,
      ...(isRestore ? [] : await findIgnoredBefore(repository, before, all)),
    ]);
    for (const { path, from: base, to: earlier } of all.filter((each) => paths?.includes(each.path) ?? true)) {
      const version = wanted.has(path) ? (wanted.get(path) ?? null) : (now.get(path) ?? null);
      if (oversized.has(path)) skipped.add(path);
      else if (unseen.has(path)) kept.add(path);
      else if (version === base || version === earlier) wanted.set(path, earlier);
      else {
        const combined = await mergeVersions(repository, version, base, earlier);
        (combined ? merged : conflicts).add(path);
        wanted.set(path, combined ?? earlier);
      }
    }
    for (const path of after.oversized) if (!before.oversized.includes(path) && !paths) skipped.add(path);
  }
  const isLeft = (path: string): boolean => skipped.has(path) || (conflicts.has(path) && policy !== "overwrite");
  const updates = [...wanted]
    .map(([path, to]) => ({ path, from: now.get(path) ?? null, to }))
    .filter(({ path, from, to }) => from !== to && !isLeft(path));
  const deleted = new Set(updates.flatMap(({ path, to }) => (to === null ? displayPath(path) : [])));
  for (const { path, from } of updates)
    if (from === null && isObstructed(repository.root, displayPath(path), deleted)) skipped.add(path);
  for (const { path } of updates) kept.delete(path);
  return {
    updates: updates.filter(({ path }) => !skipped.has(path)),
    merged: new Set([...merged].filter((path) => !conflicts.has(path))),
    conflicts: [...conflicts].filter((path) => !skipped.has(path)),
    skipped: [...new Set([...skipped, ...kept])].sort(),
  };
}

/** Returns null unless all three are text files, and the changes from `base` to the other two do not overlap. */
function mergeVersions(
  repository: SnapshotRepository,
  ...versions: [current: FileVersion, base: FileVersion, earlier: FileVersion]
): Promise<FileVersion> {
  return inScratchFolder(repository, async (run) => {
    if (!versions.every((version) => version?.startsWith("100"))) return null;
    const [modes, ids] = [0, 1].map((field) => versions.map((version) => version?.split(" ")[field] ?? ""));
    const [mode, baseMode, earlierMode] = modes ?? [];
    const files = await Promise.all((ids ?? []).map((id) => run(["unpack-file", id])));
    if ((await run(["merge-file", "--quiet", ...files]).catch(() => null)) === null) return null;
    return `${mode === baseMode ? earlierMode : mode} ${await run(["hash-object", "-w", "--no-filters", files[0] ?? ""])}`;
  });
}

/**
 * Finds the files that look new, but that the earlier rules ignored. Such a file, a .env perhaps, may have been there all
 * along even if its creation time is recent, because many programs edit a file by replacing it.
 */
async function findIgnoredBefore(
  repository: SnapshotRepository,
  before: Snapshot,
  updates: readonly FileUpdate[],
): Promise<string[]> {
  const isRules = (path: string): boolean => /(^|\/)\.gitignore"?$/.test(path);
  const appeared = updates.filter(({ to }) => to === null).map(({ path }) => path);
  if (appeared.length === 0) return [];
  const rules = [...(await listVersions(repository, before.tree)).keys()].filter(isRules);
  return inScratchFolder(repository, async (run) => {
    await run(["read-tree", before.tree]);
    await run(["checkout-index", "--stdin"], rules);
    // It fails if none of the paths is ignored.
    return splitLines(await run(["check-ignore", "--no-index", "--stdin"], appeared).catch(() => ""));
  });
}

/** Runs `use` with git in an empty working tree, and with an index of its own. */
export async function inScratchFolder<T>(
  repository: SnapshotRepository,
  use: (run: (args: readonly string[], lines?: readonly string[], cwd?: string) => Promise<string>) => Promise<T>,
): Promise<T> {
  const scratch = mkdtempSync(join(repository.folder, "indexes", "scratch-"));
  const env = { GIT_INDEX_FILE: `${scratch}.index` };
  try {
    return await use((args, lines = [], cwd = scratch) => repository.git(args, { env, input: joinLines(lines) }, cwd));
  } finally {
    for (const path of [scratch, env.GIT_INDEX_FILE]) rmSync(path, { recursive: true, force: true });
  }
}

/** Whether creating the file would replace something that is not to be deleted anyway, such as an ignored file. */
export function isObstructed(root: string, path: string, deleted: ReadonlySet<string>): boolean {
  const names = path.split("/");
  for (const depth of names.keys()) {
    const part = names.slice(0, depth + 1).join("/");
    const stats = lstatSync(join(root, part), { throwIfNoEntry: false });
    if (!stats?.isDirectory()) return stats !== undefined && !deleted.has(part);
  }
  return readdirSync(join(root, path), { recursive: true, withFileTypes: true }).some(
    (entry) => !entry.isDirectory() && !deleted.has(relative(root, join(entry.parentPath, entry.name))),
  );
}
