/**
 * The project's repositories on GitHub. They are those of the remotes of the user's own repository, which no sandboxed
 * command can change. The remotes of a worktree never count.
 */
import * as v from "valibot";
import { findRepository } from "../../../worker/git/changes.ts";
import { listRemotes } from "../../../worker/git/remotes.ts";
import { findRepositoryOf, type Repository, repositoryApi } from "../../github/worker/api.ts";
import { isSameRepository } from "./references.ts";

export interface ProjectRepository extends Repository {
  readonly remote: string;
}

/** As with gh, a remote named "upstream" is the repository that a fork contributes to, and has its issues. */
const PREFERRED_REMOTES = ["upstream", "origin"];

/** The main one comes first. */
export async function listRepositories(folder: string, signal: AbortSignal): Promise<ProjectRepository[]> {
  const remotes = findRepository(folder) ? await listRemotes(folder) : [];
  const found: ProjectRepository[] = [];
  for (const remote of new Set([...PREFERRED_REMOTES.filter((name) => remotes.includes(name)), ...remotes])) {
    const repository = await findRepositoryOf(folder, remote, signal).catch(() => undefined);
    if (repository) found.push({ ...repository, remote });
  }
  return found;
}

/** A remote keeps working when its repository is renamed, while links and GitHub's answers have the new name. */
export async function matchRepository(
  repositories: readonly ProjectRepository[],
  wanted: Repository,
  signal: AbortSignal,
): Promise<ProjectRepository | undefined> {
  const exact = repositories.find((each) => isSameRepository(each, wanted));
  if (exact) return exact;
  for (const each of repositories.filter(({ host }) => host === wanted.host)) {
    const request = repositoryApi(each, signal).get("", v.object({ full_name: v.string() }));
    const current = await request.catch(() => null);
    if (current && isSameRepository(onHost(each.host, current.full_name), wanted)) return each;
  }
  return undefined;
}

export function onHost(host: string, fullName: string): Repository {
  const [owner = "", ...rest] = fullName.split("/");
  return { host, owner, name: rest.join("/") };
}
