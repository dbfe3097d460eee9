/** The private repository that holds the snapshots of all of a project's threads, so that each file is stored once. */
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import { type Home, nameFor } from "../../host/home.ts";
import { currentSandbox, withGitIn } from "./confinement.ts";
import { ENV, type GitOptions } from "./program.ts";
import { git } from "./run.ts";

/** The environment in which git uses the private repository, and none of the user's configuration. */
export function privateEnvironment(repository: string): Record<string, string> {
  return { ...ENV, GIT_DIR: repository, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
}

export class SnapshotRepository {
  readonly folder: string;
  /** The top of the working tree whose files it takes and restores. */
  readonly root: string;

  constructor(home: Home, projectFolder: string, root: string) {
    const folder = (this.folder = join(home.snapshots, nameFor(projectFolder)));
    this.root = root;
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

  /** Keeps the tree from being pruned, until the housekeeping removes the reference for its age. */
  keep(threadId: string, tree: string): void {
    writeFileAtomic(join(this.folder, "refs", "threads", threadId, tree), `${tree}\n`, false);
  }
}
