/** Runs git in one of the user's own repositories, outside any sandbox and so with the user's credentials. */
import { existsSync, lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { withGitIn } from "./confinement.ts";
import { type GitLayout, requireGitLayout } from "./layout.ts";
import { git, type GitOptions } from "./run.ts";

export type GitSetting = readonly [key: string, value: string];

/** A hook, a file system monitor or a submodule could run something that a sandboxed command has written. */
const OUTSIDE_SETTINGS: readonly GitSetting[] = Object.entries({
  "core.hooksPath": "/dev/null",
  "core.fsmonitor": "false",
  "submodule.recurse": "false",
  "fetch.recurseSubmodules": "no",
  "push.recurseSubmodules": "no",
  "gc.auto": "0",
  "maintenance.auto": "false",
});

export interface OutsideOptions extends GitOptions {
  /** A git folder of tiller's to work on, in place of the repository's own. */
  readonly gitDir?: string;
  readonly settings?: readonly GitSetting[];
}

/**
 * `folder` must be the user's, and never in a worktree. The command must not read the working tree, and an argument that
 * comes from a sandbox must have been validated.
 */
export async function gitOutside(
  folder: string,
  args: readonly string[],
  { gitDir, settings = [], ...options }: OutsideOptions = {},
): Promise<string> {
  const layout = requireGitLayout(folder);
  // The user's environment may have settings of this kind too.
  const variables = settingVariables([...settings, ...OUTSIDE_SETTINGS], Number(process.env.GIT_CONFIG_COUNT) || 0);
  const env = { GIT_DIR: gitDir ?? layout.gitDir, ...variables, ...options.env };
  return withGitIn(null, () => git(layout.root, args, { ...options, env }));
}

/** Like `gitOutside`, but returns null if the command fails. */
export function tryGitOutside(...parameters: Parameters<typeof gitOutside>): Promise<string | null> {
  return gitOutside(...parameters).catch(() => null);
}

/** The environment variables that give git these settings, numbered from `first`. */
export function settingVariables(settings: readonly GitSetting[], first: number = 0): Record<string, string> {
  const pairs = settings.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${first + index}`, key],
    [`GIT_CONFIG_VALUE_${first + index}`, value],
  ]);
  return { GIT_CONFIG_COUNT: String(first + settings.length), ...Object.fromEntries(pairs) };
}

/** Call it before writing a reference. The hooks of Commit and Merge run in a sandbox that can write to these folders. */
export function refuseLinkedRefs({ commonDir }: GitLayout): void {
  const folders = ["refs", "logs"].map((name) => join(commonDir, name)).filter((path) => existsSync(path));
  // Iterating an array also visits the items that are added meanwhile.
  for (const folder of folders) {
    if (lstatSync(folder).isSymbolicLink())
      throw new Error(`${folder} is a symbolic link, through which git would write. Delete it.`);
    for (const entry of readdirSync(folder, { withFileTypes: true }))
      if (entry.isDirectory() || entry.isSymbolicLink()) folders.push(join(folder, entry.name));
  }
}
