/** Merge PR. It merges only what its message showed, and otherwise reports how the pull request stands now. */
import { follow, readFollowed } from "../../host/followed-pull-requests.ts";
import { readStatus } from "../git/changes.ts";
import { splitLines } from "../git/quoted-paths.ts";
import { currentBranch, git, tryGit } from "../git/run.ts";
import { requireScope } from "../git/scope.ts";
import { isOwnChange } from "../git/state.ts";
import type { ThreadPlace } from "../git/thread-repository.ts";
import { assessMerge, type LocalWork } from "../github/merge-concerns.ts";
import { findMergeObstacle, mergePullRequest, readMergeState } from "../github/pull-requests.ts";
import type { JobHandler } from "../pi/job-runner.ts";

export const handle: JobHandler<"merge-pull-request"> = async ({ head, accepted }, { workspace, signal }) => {
  const { home, threadId } = workspace;
  const followed = readFollowed(home, threadId);
  if (!followed) throw new Error("this thread follows no pull request. Use /diff, and press Open PR.");
  const { url } = followed;
  const { pull, ...reports } = await readMergeState(url, signal);
  if (pull.state === "open") {
    await workspace.changes.refresh();
    const work = await findLocalWork(workspace, pull.head);
    const { concerns, fingerprint } = assessMerge({ ...reports, ...work, mergeableState: pull.mergeable_state });
    const hasNewCommits = pull.head.sha !== head;
    if (hasNewCommits || (fingerprint !== "" && fingerprint !== accepted)) {
      const obstacle = findMergeObstacle(pull, pull.head.sha) ?? null;
      return { notMerged: { url, head: pull.head.sha, hasNewCommits, concerns, fingerprint, obstacle } };
    }
  }
  await mergePullRequest(url, head, signal);
  follow(home, threadId, url, head);
  return {};
};

async function findLocalWork(place: ThreadPlace, { sha, ref }: { sha: string; ref: string }): Promise<LocalWork> {
  const [{ record }, scope] = [place, requireScope(place)];
  const { root } = scope;
  // In the project's folder, the user may have gone on to another branch, whose work is not for this pull request.
  const isOnBranch = record.worktree !== null || (await currentBranch(root)) === ref;
  const tip = isOnBranch ? "HEAD" : `refs/heads/${ref}`;
  // If someone else has pushed to the pull request, its latest commit is not here.
  const isKnown = (await tryGit(root, ["rev-parse", "--verify", "--end-of-options", `${sha}^{commit}`])) !== null;
  const commits = await git(root, ["rev-list", "--ignore-missing", tip, "--not", isKnown ? sha : "--remotes", "--"]);
  const { changed } = await readStatus(scope);
  return {
    unpushedCommits: splitLines(commits),
    uncommittedPaths: changed.filter((path) => isOwnChange(record, path)),
  };
}
