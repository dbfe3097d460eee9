/**
 * The private repository that holds the snapshots of all of a project's threads, so that each file is stored once. The
 * versions of files in it can be compared, merged and written into the working tree, which touches no other file and
 * not the user's index. All paths are quoted.
 */
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import * as v from "valibot";
import { writeFileAtomic } from "../../../host/atomic-file.ts";
import { type Home, nameFor } from "../../../host/home.ts";
import type { Scope } from "../../../worker/git/changes.ts";
import { currentSandbox, withGitIn } from "../../../worker/git/confinement.ts";
import { joinLines, splitLines } from "../../../worker/git/quoted-paths.ts";
import { ENV, git, type GitOptions, parseMissing } from "../../../worker/git/run.ts";
import { gitStateSchema } from "./git-state.ts";

/** All that a snapshot records besides its tree. See file-state.ts for `modes` and `unrecorded`. */
const stateSchema = v.object({
  git: gitStateSchema,
  modes: v.record(v.string(), v.number()),
  unrecorded: v.record(v.string(), v.string()),
  /** The files over the snapshots' limit that are as the last commit has them, so that git can restore them. */
  committedLarge: v.array(v.string()),
});
export type FolderState = v.InferOutput<typeof stateSchema>;

/** The environment in which git uses the private repository, and none of the user's configuration. */
export function privateEnvironment(repository: string): Record<string, string> {
  return { ...ENV, GIT_DIR: repository, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
}

export class SnapshotRepository {
  readonly folder: string;
  /** The top of the working tree whose files it takes and restores. */
  readonly root: string;
  readonly scope: Scope;

  constructor(home: Home, projectFolder: string, scope: Scope) {
    const folder = (this.folder = join(home.snapshots, nameFor(projectFolder)));
    this.root = scope.root;
    this.scope = scope;
    if (existsSync(join(folder, "HEAD"))) return;
    for (const name of ["objects", "refs", "indexes"]) mkdirSync(join(folder, name), { recursive: true, mode: 0o700 });
    writeFileAtomic(join(folder, "info", "attributes"), "* -text -filter -ident -working-tree-encoding\n");
    writeFileAtomic(join(folder, "HEAD"), "ref: refs/heads/none\n");
  }

  /** It describes the working tree's latest snapshot, and lets git skip the files that have not changed since. */
  get index(): string {
    return join(this.folder, "indexes", nameFor(this.root));
  }

  /** Commands cannot reach the repository, so it is used from a second sandbox. */
  git(args: readonly string[], options: GitOptions = {}, cwd: string = this.root): Promise<string> {
    const env = { ...privateEnvironment(this.folder), GIT_WORK_TREE: cwd, ...options.env };
    const sandbox = currentSandbox()?.companion({ alsoWritable: this.folder }) ?? null;
    return withGitIn(sandbox, () => git(cwd, args, { ...options, env }));
  }

  /** Returns the name under which the state is kept, for as long as a snapshot of the same time. */
  writeState(state: FolderState): string {
    const text = JSON.stringify(state);
    const name = nameFor(text);
    writeFileAtomic(join(this.folder, "states", name), gzipSync(text, { level: 1 }), false);
    return name;
  }

  /** Returns null if the snapshot has no state, as one of an earlier release does, or if that is lost. */
  readState({ state }: { readonly state?: string | undefined }): FolderState | null {
    try {
      const text = state ? gunzipSync(readFileSync(join(this.folder, "states", state))).toString() : "null";
      return v.parse(v.nullable(stateSchema), JSON.parse(text));
    } catch {
      return null;
    }
  }

  /** Those of the trees that were pruned. */
  async findMissing(trees: readonly string[]): Promise<Set<string>> {
    return new Set(parseMissing(await this.git(["cat-file", "--batch-check"], { input: joinLines(trees) })));
  }

  /** Keeps the tree from being pruned, until the housekeeping removes the reference for its age. */
  keep(threadId: string, tree: string): void {
    writeFileAtomic(join(this.folder, "refs", "threads", threadId, tree), `${tree}\n`, false);
  }
}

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

/** Two trees with only the files that a restore changes: as they were before it, and as they are after it. */
export interface Change {
  readonly from: string;
  readonly to: string;
}

export async function writeChange(repository: SnapshotRepository, updates: readonly FileUpdate[]): Promise<Change> {
  const writeTree = (side: keyof Change): Promise<string> =>
    inScratchFolder(repository, async (run) => {
      const lines = updates.flatMap((update) => (update[side] === null ? [] : `${update[side]}\t${update.path}`));
      await run(["update-index", "--index-info"], lines);
      return run(["write-tree"]);
    });
  const [from, to] = await Promise.all([writeTree("from"), writeTree("to")]);
  return { from, to };
}

export function applyChange(repository: SnapshotRepository, { from, to }: Change): Promise<void> {
  return inScratchFolder(repository, async (run) => {
    await run(["read-tree", from]);
    await run(["read-tree", "--reset", "-u", to], [], repository.root);
  });
}
