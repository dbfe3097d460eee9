/** What is uncommitted in a folder. Nothing here changes its files or its index. */
import { existsSync } from "node:fs";
import { cp, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fields, git } from "./run.ts";

/** From the repository's root. */
export async function changedPaths(folder: string): Promise<string[]> {
  const output = await git(folder, ["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames"]);
  return [...new Set(fields(output).map((entry) => entry.slice(3)))];
}

/** The tree of the files as they are, new ones included. */
export async function snapshot(folder: string, signal?: AbortSignal): Promise<string> {
  const scratch = await mkdtemp(join(tmpdir(), "tiller-index-"));
  const env = { GIT_INDEX_FILE: join(scratch, "index") };
  try {
    // With a copy of the real index, only changed files are read. Its time tells git which entries to distrust.
    const index = await git(folder, ["rev-parse", "--path-format=absolute", "--git-path", "index"]);
    if (existsSync(index)) await cp(index, env.GIT_INDEX_FILE, { preserveTimestamps: true });
    await git(folder, ["add", "--all"], { env, signal });
    return await git(folder, ["write-tree"], { env });
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
