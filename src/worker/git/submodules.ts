/** Checks out a new worktree's submodules. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { currentSandbox } from "./confinement.ts";
import { gitOutside } from "./outside.ts";
import { git } from "./run.ts";

export function hasSubmodules(root: string): boolean {
  return existsSync(join(root, ".gitmodules"));
}

/**
 * Cloning needs the user's credentials, so it cannot run in a sandbox. A sandboxed command could have committed any
 * address to .gitmodules, so such a thread gets only the submodules that the user has initialised in the project.
 * Returns the paths of the others.
 */
export async function updateSubmodules(root: string, signal: AbortSignal): Promise<string[]> {
  await gitOutside(root, ["submodule", "update", ...(currentSandbox() ? [] : ["--init", "--recursive"])], { signal });
  const status = await git(root, ["submodule", "status"], { signal });
  return status.split("\n").flatMap((line) => /^-\w+ (.*)/.exec(line)?.[1] ?? []);
}
