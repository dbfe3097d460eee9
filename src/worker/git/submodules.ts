/** Checks out a new worktree's submodules. */
import { existsSync, lstatSync } from "node:fs";
import { join } from "node:path";
import { currentSandbox } from "./confinement.ts";
import { gitLayoutAt } from "./layout.ts";
import { gitOutside } from "./outside.ts";
import { displayPath, pathBytes, splitLines } from "./quoted-paths.ts";
import { git } from "./run.ts";

export function hasSubmodules(root: string): boolean {
  return existsSync(join(root, ".gitmodules"));
}

/** The quoted paths of the submodules in the output of `git ls-files --stage`. */
export function submodulesIn(index: string): string[] {
  return splitLines(index).flatMap((line) => /^160000 .*?\t(.*)/.exec(line)?.[1] ?? []);
}

/**
 * git would use any repository that it finds in a submodule's place, and run the programs that its configuration names.
 * Commands cannot write to the folder into which git itself clones.
 */
async function refuseForeignRepositories(root: string): Promise<void> {
  const clones = `${gitLayoutAt(root)?.gitDir}/modules/`;
  for (const path of submodulesIn(await gitOutside(root, ["ls-files", "--stage"]))) {
    const entry = Buffer.concat([Buffer.from(`${root}/`), pathBytes(path), Buffer.from("/.git")]);
    const name = displayPath(path);
    if (lstatSync(entry, { throwIfNoEntry: false }) && !gitLayoutAt(join(root, name))?.gitDir.startsWith(clones))
      throw new Error(`${name} has a repository that tiller did not clone. Move it away with /sh, and press Retry.`);
  }
}

/**
 * Cloning needs the user's credentials, so it cannot run in a sandbox. A sandboxed command could have committed any
 * address to .gitmodules, so such a thread gets only the submodules that the user has initialised in the project.
 * Returns the paths of the others.
 */
export async function updateSubmodules(root: string, signal: AbortSignal): Promise<string[]> {
  if (currentSandbox()) await refuseForeignRepositories(root);
  await gitOutside(root, ["submodule", "update", ...(currentSandbox() ? [] : ["--init", "--recursive"])], { signal });
  const status = await git(root, ["submodule", "status"], { signal });
  return status.split("\n").flatMap((line) => /^-\w+ (.*)/.exec(line)?.[1] ?? []);
}
