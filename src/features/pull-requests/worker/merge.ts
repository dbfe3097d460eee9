/** Merge PR and Mark as ready. */
import { FinalError } from "../../../protocol/final-error.ts";
import type { JobContext, JobHandler } from "../../../worker/feature-api/session.ts";
import { readStatus, requireScope } from "../../../worker/git/changes.ts";
import { splitLines } from "../../../worker/git/quoted-paths.ts";
import { currentBranch, git, tryGit } from "../../../worker/git/run.ts";
import type { ThreadPlace } from "../../../worker/git/thread-repository.ts";
import { describeCheck, warnOfCheck } from "../../checks/worker/api.ts";
import { follow, readFollowed } from "../../github/worker/api.ts";
import { readCurrentWork } from "../../review/worker/api.ts";
import { changesOf, isOwnChange } from "../../snapshots/worker/api.ts";
import type { jobs } from "../contract.ts";
import {
  assessMerge,
  findMergeObstacle,
  findRemedy,
  type LocalWork,
  markReady,
  mergePullRequest,
  readMergeState,
  readPull,
} from "./pull-requests.ts";

function requireUrl({ home, threadId }: ThreadPlace): string {
  const followed = readFollowed(home, threadId);
  if (!followed) throw new FinalError("this thread follows no pull request. Use /diff, and press Open PR.");
  return followed.url;
}

/** It merges only what its message showed, and otherwise reports how the pull request stands now. */
export const handleMerge: JobHandler<(typeof jobs)["merge-pull-request"]> = async ({ head, accepted }, context) => {
  const { workspace, signal } = context;
  const url = requireUrl(workspace);
  const { pull, ...reports } = await readMergeState(url, signal);
  const work = pull.state === "open" ? await findLocalWork(context, pull.head) : null;
  if (work) {
    const { concerns, fingerprint } = assessMerge({ ...reports, ...work, mergeableState: pull.mergeable_state });
    const hasNewCommits = pull.head.sha !== head;
    const obstacle = findMergeObstacle(pull, pull.head.sha) ?? null;
    if (hasNewCommits || obstacle !== null || (fingerprint !== "" && fingerprint !== accepted)) {
      const remedy = findRemedy(pull, workspace.record.worktree !== null);
      return { notMerged: { url, head: pull.head.sha, hasNewCommits, concerns, fingerprint, obstacle, remedy } };
    }
  }
  await mergePullRequest(url, head, signal);
  follow(workspace.home, workspace.threadId, url, head);
  return { check: work?.check };
};

export const handleMarkReady: JobHandler<(typeof jobs)["mark-ready"]> = async ({ head }, { workspace, signal }) => {
  const url = requireUrl(workspace);
  const pull = await readPull(url, signal);
  if (pull.state !== "open") throw new FinalError("the pull request is no longer open. See it on GitHub.");
  const hasNewCommits = pull.draft && pull.head.sha !== head;
  if (pull.draft && !hasNewCommits) await markReady(url, pull, signal);
  return { url, head: hasNewCommits ? pull.head.sha : head, hasNewCommits };
};

async function findLocalWork(context: JobContext, { sha, ref }: { sha: string; ref: string }): Promise<LocalWork> {
  const { workspace } = context;
  await changesOf(workspace).refresh();
  const [{ record }, scope] = [workspace, requireScope(workspace)];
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
    check: await findCheckWarning(context, sha),
  };
}

/** The check runs on the working files, so its result says something only if those are the pull request's. */
async function findCheckWarning(context: JobContext, head: string): Promise<string | undefined> {
  const { workspace } = context;
  const { check: command } = workspace.record.project;
  if (!command) return undefined;
  const state = await readCurrentWork(context);
  const tree = await tryGit(state.root, ["rev-parse", "--verify", `${head}^{tree}`]);
  return warnOfCheck(tree === state.to ? describeCheck(workspace, state) : { kind: "unchecked", command }) ?? undefined;
}
