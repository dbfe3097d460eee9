/** Lists the files of a thread's folder, for `/file`. */
import { readdirSync } from "node:fs";
import { join, relative } from "node:path";
import type { Home } from "../../host/home.ts";
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import { withGitIn } from "../git/confinement.ts";
import { gitOutside } from "../git/outside.ts";
import { splitNul } from "../git/run.ts";
import { findRepository } from "../git/scope.ts";
import { SnapshotRepository } from "../git/snapshot-repository.ts";

const FILES_LIMIT = 20_000;

/** Paths are relative to the folder. In a repository, ignored files are left out. It needs no sandbox. */
export async function listFolderFiles(
  home: Home,
  { folder, worktree, project }: Pick<WorkspaceRecord, "folder" | "worktree" | "project">,
): Promise<string[]> {
  const args = ["ls-files", "-z", "--others", "--exclude-standard"];
  const root = worktree?.path ?? findRepository(folder)?.root;
  if (root === undefined) return walk(folder);
  const prefix = relative(root, folder);
  const options = { env: { GIT_LITERAL_PATHSPECS: "1" } };
  // Commands can write a worktree's own configuration. The snapshots' repository is tiller's, and its index here is empty.
  const output = worktree
    ? await withGitIn(null, () =>
        new SnapshotRepository(home, project.folder, { root, prefix: "" }).git([...args, "--", prefix || "."], options),
      )
    : await gitOutside(folder, [...args, "--cached", "--", prefix || "."], options);
  return splitNul(output)
    .slice(0, FILES_LIMIT)
    .map((path) => (prefix ? path.slice(prefix.length + 1) : path));
}

/** The files nearest to the top come first, so they are listed even if the folder has more than the limit. */
function walk(folder: string): string[] {
  const [folders, files] = [[""], [] as string[]];
  // Iterating an array also visits the items that are added meanwhile.
  for (const parent of folders) {
    if (files.length + folders.length >= FILES_LIMIT) break;
    try {
      for (const entry of readdirSync(join(folder, parent), { withFileTypes: true }))
        if (!entry.isDirectory()) files.push(join(parent, entry.name));
        else if (!/^(\.|node_modules$)/.test(entry.name)) folders.push(join(parent, entry.name));
    } catch {
      // A folder that cannot be read has nothing to offer.
    }
  }
  return files;
}
