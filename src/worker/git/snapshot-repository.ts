/** The private repository that holds the snapshots of all of a project's threads, so that each file is stored once. */
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import * as v from "valibot";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import { type Home, nameFor } from "../../host/home.ts";
import { currentSandbox, withGitIn } from "./confinement.ts";
import { gitStateSchema } from "./git-state.ts";
import { ENV, type GitOptions } from "./program.ts";
import { joinLines } from "./quoted-paths.ts";
import { git, parseMissing } from "./run.ts";
import type { Scope } from "./scope.ts";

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
