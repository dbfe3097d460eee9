/** The few git commands of a sandboxed thread that need credentials, or that change the repository's configuration. */
import { existsSync, lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { currentSandbox, withGitIn } from "./confinement.ts";
import { findGitLayout, type GitLayout } from "./layout.ts";
import type { GitOptions } from "./program.ts";
import { git } from "./run.ts";

/** What git outside a sandbox must not do, because it would run or read something that a command has written. */
const OUTSIDE_SETTINGS = {
  "core.hooksPath": "/dev/null",
  "core.fsmonitor": "false",
  "submodule.recurse": "false",
  "fetch.recurseSubmodules": "no",
  "push.recurseSubmodules": "no",
};

/**
 * Runs git outside the thread's sandbox, if it has one. The command must not read a working tree, and no argument may
 * come from a program that ran inside.
 */
export async function gitOutside(folder: string, args: readonly string[], options: GitOptions = {}): Promise<string> {
  if (!currentSandbox()) return git(folder, args, options);
  const layout = findGitLayout(folder);
  if (!layout) throw new Error(`${folder} is not in a git repository.`);
  const link = findLinkAmongRefs(layout);
  if (link !== undefined) throw new Error(`${link} is a symbolic link, through which git would write. Delete it.`);
  // The user's environment may have settings of this kind too.
  const first = Number(process.env.GIT_CONFIG_COUNT) || 0;
  const settings = Object.entries(OUTSIDE_SETTINGS).flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${first + index}`, key],
    [`GIT_CONFIG_VALUE_${first + index}`, value],
  ]);
  const env = {
    GIT_DIR: layout.gitDir,
    GIT_CONFIG_COUNT: String(first + settings.length / 2),
    ...Object.fromEntries(settings),
  };
  return withGitIn(null, () => git(layout.root, args, { ...options, env }));
}

/** Commands can write to these folders. */
function findLinkAmongRefs({ commonDir }: GitLayout): string | undefined {
  const folders = ["refs", "logs"].map((name) => join(commonDir, name)).filter((path) => existsSync(path));
  // Iterating an array also visits the items that are added meanwhile.
  for (const folder of folders) {
    if (lstatSync(folder).isSymbolicLink()) return folder;
    for (const entry of readdirSync(folder, { withFileTypes: true }))
      if (entry.isDirectory() || entry.isSymbolicLink()) folders.push(join(folder, entry.name));
  }
  return undefined;
}
