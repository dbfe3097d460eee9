/** The submodules of the user's repository, and of a worktree. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { hasLinkAbove, isWithin } from "../../host/paths.ts";
import { currentSandbox } from "./confinement.ts";
import { publicAddress } from "./git-folder.ts";
import { type GitLayout, gitLayoutAt } from "./layout.ts";
import { tryGitOutside } from "./outside.ts";
import { displayPath, splitLines } from "./quoted-paths.ts";
import { git } from "./run.ts";
import type { ThreadRepository } from "./thread-repository.ts";
import { readUserSettings, remoteNames, valueOf } from "./user-settings.ts";

/** With this variable, a sandbox gets a submodule as the user's copy has it, without asking its remote. */
const FROM_LOCAL_COPY = "TILLER_LOCAL_SUBMODULES";

export interface UserSubmodule {
  readonly layout: GitLayout;
  readonly remote: string;
  /** Its address, without a credential. */
  readonly url: string;
}

export function hasSubmodules(root: string): boolean {
  return existsSync(join(root, ".gitmodules"));
}

/** The paths of the submodules in the output of `git ls-files --stage`. */
export function submodulesIn(index: string): string[] {
  return splitLines(index)
    .flatMap((line) => /^160000 .*?\t(.*)/.exec(line)?.[1] ?? [])
    .map(displayPath);
}

/**
 * The submodules that the user has checked out, at any depth. Only their addresses are reached with the user's
 * credentials, because a command could write any address to `.gitmodules`.
 */
export async function listUserSubmodules(parent: GitLayout): Promise<UserSubmodule[]> {
  if (!hasSubmodules(parent.root)) return [];
  const found: UserSubmodule[] = [];
  for (const path of submodulesIn((await tryGitOutside(parent.root, ["ls-files", "--stage"])) ?? "")) {
    const layout = hasLinkAbove(parent.root, join(path, ".git")) ? null : gitLayoutAt(join(parent.root, path));
    // A git folder anywhere else could be one that a command has written.
    if (!layout || !isWithin(layout.commonDir, join(parent.gitDir, "modules"))) continue;
    const { all } = await readUserSettings(layout);
    const remote = remoteNames(all).find((name) => name === "origin") ?? remoteNames(all)[0];
    const url = remote && valueOf(all, `remote.${remote}.url`);
    if (remote && url) found.push({ layout, remote, url: publicAddress(layout, url) });
    found.push(...(await listUserSubmodules(layout)));
  }
  return found;
}

/**
 * A sandbox gets the submodules that the user has checked out. It could not reach the others with their credentials.
 * The submodules in `kept`, and those that contain one of them, stay as they are.
 */
export async function updateSubmodules(
  { path, project }: ThreadRepository,
  signal?: AbortSignal,
  kept: readonly string[] = [],
): Promise<void> {
  const names = submodulesIn(await git(path, ["ls-files", "--stage"])).filter(
    (name) =>
      !kept.some((each) => isWithin(each, name)) && (!currentSandbox() || existsSync(join(project.root, name, ".git"))),
  );
  const env = { [FROM_LOCAL_COPY]: "1" };
  const pathspecs = names.map((name) => `:(literal)${name}`);
  if (names.length > 0)
    await git(path, ["submodule", "update", "--init", "--recursive", "--", ...pathspecs], { signal, env });
}
