/** Writes versions of files from the snapshots into the working tree. It touches no other file, and not the user's index. */
import { git } from "./run.ts";
import type { SnapshotRepository } from "./snapshot-repository.ts";
import type { Snapshot } from "./snapshots.ts";
import { type FileUpdate, inScratchFolder, listUpdates, listVersions } from "./versions.ts";

/** Two trees with only the files that a restore changes: as they were before it, and as they are after it. */
export interface Change {
  readonly from: string;
  readonly to: string;
}

const EMPTY_FILE = / e69de29bb2d1/;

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

/**
 * Reverses a change that was interrupted. git deletes a file before it writes the new one, so one that is missing or empty
 * is put back too. Any other content is an edit that someone has made since, and stays.
 */
export async function rollBack(repository: SnapshotRepository, current: Snapshot, change: Change): Promise<void> {
  const now = await listVersions(repository, current.tree);
  const updates = (await listUpdates(repository, change.to, change.from)).flatMap(({ path, from: written, to }) => {
    const from = now.get(path) ?? null;
    return from !== to && (from === null || from === written || EMPTY_FILE.test(from)) ? { path, from, to } : [];
  });
  await applyChange(repository, await writeChange(repository, updates));
}

/** Writes files as the last commit has them, for those that are too large for a snapshot. The paths are not quoted. */
export async function checkOutFiles(root: string, paths: readonly string[]): Promise<void> {
  const args = ["restore", "--source=HEAD", "--worktree", "--pathspec-from-file=-", "--pathspec-file-nul"];
  await git(root, args, { input: paths.join("\0"), env: { GIT_LITERAL_PATHSPECS: "1" } });
}
