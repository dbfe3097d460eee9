/** People add contributors' forks as remotes, so a remote's branch is not the user's own code for that alone. */
import type { Project } from "../../../host/project.ts";
import { tryGitOutside } from "../../../worker/git/outside.ts";
import { listRemotes, parseBranch, remoteFor } from "../../../worker/git/remotes.ts";
import { fullNameOf, isSameRepository } from "./references.ts";
import type { ProjectRepository } from "./repositories.ts";
import type { Head } from "./source.ts";

/** Returns the fork's name, if the thread's first commit comes from a remote that is someone else's. */
export async function findForkRemote(
  project: Project,
  repositories: readonly ProjectRepository[],
  head: Head | undefined,
  base: string | undefined,
): Promise<string | undefined> {
  // A pull request's head is fetched from the repository that has the pull request, but is written in `upstream`.
  const remote = head ? head.remote && (head.upstream?.remote ?? head.remote) : await remoteOf(project.folder, base);
  if (remote === null) return undefined;
  const own = await listOwnRemotes(project);
  if (own.includes(remote)) return undefined;
  const repository = repositories.find((each) => each.remote === remote);
  if (!repository) return remote;
  const isAlias = repositories.some((each) => own.includes(each.remote) && isSameRepository(each, repository));
  return isAlias ? undefined : fullNameOf(repository);
}

async function remoteOf(folder: string, typed: string | undefined): Promise<string | null> {
  if (typed === undefined) return null;
  const { remote, branch } = await parseBranch(folder, typed);
  return remote ?? remoteFor(folder, branch);
}

async function listOwnRemotes({ folder, base }: Project): Promise<string[]> {
  const remotes = await listRemotes(folder);
  if (remotes.length === 1) return remotes;
  const ofBase = await (base === undefined
    ? Promise.all(["main", "master"].map((name) => tryGitOutside(folder, ["config", `branch.${name}.remote`])))
    : remoteOf(folder, base));
  return ["origin", "upstream", ofBase].flat().filter((name) => name !== null);
}
