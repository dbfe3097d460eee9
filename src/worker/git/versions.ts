/** Lists, compares and merges the versions of files in git trees. All paths are quoted. */
import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { joinLines, splitLines } from "./quoted-paths.ts";
import type { SnapshotRepository } from "./snapshot-repository.ts";

/** A file's mode and the id of its content, with a space between. It is null where there is no file. */
export type FileVersion = string | null;

export interface FileUpdate {
  readonly path: string;
  readonly from: FileVersion;
  readonly to: FileVersion;
}

export async function listUpdates(
  repository: { git(args: readonly string[]): Promise<string> },
  from: string,
  to: string,
): Promise<FileUpdate[]> {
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

/** Returns null unless all three are text files, and the changes from `base` to the other two do not overlap. */
export function mergeVersions(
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
