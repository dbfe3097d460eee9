/** Finds the uncommitted changes in a folder. Nothing here modifies the folder's files or its git index. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { runProgram } from "./program.ts";
import { git, splitNul } from "./run.ts";

/** The paths are relative to the repository's root. */
export async function changedPaths(folder: string): Promise<string[]> {
  const output = await git(folder, ["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames"]);
  return [...new Set(splitNul(output).map((entry) => entry.slice(3)))];
}

/** Writes a git tree of the working files, including untracked ones, and returns its id. */
export async function snapshot(folder: string, signal?: AbortSignal): Promise<string> {
  // Programs handle the files, because in a sandbox they are not at the same paths as for this process.
  const scratch = await runProgram("mktemp", folder, ["-d"]);
  const env = { GIT_INDEX_FILE: join(scratch, "index") };
  try {
    // Starting from a copy of the real index, git reads only the changed files. The copy keeps the modification time,
    // by which git recognises the entries that may be stale.
    const index = await git(folder, ["rev-parse", "--path-format=absolute", "--git-path", "index"]);
    if (existsSync(index)) await runProgram("cp", folder, ["-p", index, env.GIT_INDEX_FILE]);
    await git(folder, ["add", "--all"], { env, signal });
    return await git(folder, ["write-tree"], { env });
  } finally {
    await runProgram("rm", "/", ["-rf", scratch]);
  }
}
