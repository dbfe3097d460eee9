/** Lists the files of a thread's folder, for `/file`. */
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { withGitIn } from "../git/confinement.ts";
import { findGitLayout } from "../git/layout.ts";
import { git, splitNul } from "../git/run.ts";

const FILES_LIMIT = 20_000;

/** Paths are relative to the folder. In a repository, ignored files are left out. */
export async function listFolderFiles(folder: string): Promise<string[]> {
  const layout = findGitLayout(folder);
  if (!layout) return walk(folder);
  // This may run outside the thread's sandbox. Naming the repository keeps git from using one that a command has written.
  const env = { GIT_DIR: layout.gitDir, GIT_WORK_TREE: layout.root };
  const args = ["-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", "--others", "--exclude-standard"];
  return splitNul(await withGitIn(null, () => git(folder, args, { env }))).slice(0, FILES_LIMIT);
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
