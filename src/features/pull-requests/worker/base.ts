/** The branch into which a thread's pull request goes. */
import type { WorkspaceRecord } from "../../../host/workspace-records.ts";
import type { JobContext } from "../../../worker/feature-api/session.ts";
import { knownDefaultBranch, listRemotes, parseBranch, remoteFor } from "../../../worker/git/remotes.ts";
import type { RemoteBranch } from "../../../worker/git/upstream.ts";
import { findRepositoryOf, isSameRepository, parsePullRequestUrl, readFollowed } from "../../github/worker/api.ts";
import { readPull } from "./pull-requests.ts";

/**
 * The branch that a pull request from `branch` would go into. It is null if `branch` is a base or the default branch,
 * because opening the pull request would push the work straight there.
 */
export async function findPullRequestBase(
  { worktree, project }: WorkspaceRecord,
  remote: string,
  branch: string,
): Promise<string | null> {
  const configured = project.base && (await parseBranch(project.folder, project.base)).branch;
  const bases = [worktree?.base, configured, await knownDefaultBranch(project.folder, remote)];
  return bases.includes(branch) ? null : (bases.find((base) => base && base !== "HEAD") ?? null);
}

/** The base of the open pull request, which people can change on GitHub, on the remote that has the pull request. */
export async function findFollowedBase({ workspace, signal }: JobContext): Promise<RemoteBranch | null> {
  const followed = readFollowed(workspace.home, workspace.threadId);
  if (followed?.state !== "open") return null;
  const [{ folder }, { repository }] = [workspace.record.project, parsePullRequestUrl(followed.url)];
  const branch = (await readPull(followed.url, signal)).base.ref;
  const usual = await remoteFor(folder, branch);
  if (usual === null) return null;
  for (const remote of new Set([usual, ...(await listRemotes(folder))]))
    if (isSameRepository(repository, await findRepositoryOf(folder, remote, signal))) return { remote, branch };
  // The repository may have been renamed since its remote was added.
  return { remote: usual, branch };
}
