/** Open PR and Merge PR. */
import type { WorkspaceRecord } from "../../../host/workspace-records.ts";
import type { Question } from "../../../protocol/dialogs.ts";
import { defineSessionFeature, type JobHandler } from "../../../worker/feature-api/session.ts";
import { readStatus, requireScope } from "../../../worker/git/changes.ts";
import type { PushOptions } from "../../../worker/git/push.ts";
import { splitLines } from "../../../worker/git/quoted-paths.ts";
import { knownDefaultBranch, listRemotes, parseBranch, remoteFor } from "../../../worker/git/remotes.ts";
import { currentBranch, git, tryGit } from "../../../worker/git/run.ts";
import type { ThreadPlace } from "../../../worker/git/thread-repository.ts";
import { askOnceForPush } from "../../../worker/secrets/patch.ts";
import { commitWork, push } from "../../landing/worker/api.ts";
import {
  diffActions,
  type DiffAction,
  readCurrentWork,
  showIfChanged,
  type WorkState,
} from "../../review/worker/api.ts";
import { changesOf, isOwnChange } from "../../snapshots/worker/api.ts";
import { mergedCommits } from "../../worktrees/worker/api.ts";
import { contract, type jobs } from "../contract.ts";
import { findMergedHead, follow, readFollowed } from "./followed.ts";
import {
  assessMerge,
  createPullRequest,
  findMergeObstacle,
  type LocalWork,
  mergePullRequest,
  readMergeState,
} from "./pull-requests.ts";
import { findRepositoryOf, linkInPushOutput } from "./repository.ts";

/** Open PR: commits the thread's changes, pushes its branch, and opens a pull request through the user's `gh`. */
const handlePullRequest: JobHandler<(typeof jobs)["pull-request"]> = async ({ message, shown }, context) => {
  const { workspace, signal, ask } = context;
  let state = await readCurrentWork(context);
  const { home, threadId, record } = workspace;
  const checkedOut = await currentBranch(state.root);
  const project = record.project.folder;
  const target = checkedOut && (await remoteFor(project, record.worktree?.base ?? checkedOut));
  const base =
    checkedOut && target ? await pullRequestBase(record, target, record.worktree?.branch ?? checkedOut) : null;
  if (!base)
    throw new Error(
      "a pull request needs a remote and a branch of its own. Switch to one in the project's folder, or start the task in a worktree.",
    );

  const changed = await showIfChanged(context, state, shown);
  if (changed) return changed;
  const askOwner = async (question: Question): Promise<boolean> => (await ask(question))?.button === "yes";
  const confirmSecrets = askOnceForPush(askOwner);
  if (state.own.length > 0) {
    const { commit } = await commitWork(context, state, message, confirmSecrets);
    state = await readCurrentWork(context);
    const changedByHooks = await showIfChanged(context, state, shown);
    if (changedByHooks) return { ...changedByHooks, committed: commit };
  }
  let printed = "";
  const options: PushOptions = {
    signal,
    confirm: (question) => (question.kind === "secret" ? confirmSecrets(question) : askOwner(question)),
    onStderr: (text) => void (printed = text),
  };
  const { remote, branch, commit: head } = await push(workspace, state, options);
  const headRepository = await findRepositoryOf(project, remote, signal);
  if (!headRepository) return { kind: "pushed", remote, branch, url: linkInPushOutput(printed) ?? null };

  // As with gh, a remote named "upstream" is the repository that a fork contributes to.
  const upstream = (await listRemotes(project)).includes("upstream")
    ? await findRepositoryOf(project, "upstream", signal)
    : undefined;
  const repository = upstream?.host === headRepository.host ? upstream : headRepository;
  const [title = "", ...lines] = message.split(/\r?\n/);
  const request = { repository, headRepository, base, branch, title, body: lines.join("\n").trim() };
  const created = await createPullRequest(request, signal);
  follow(home, threadId, created.url, head);
  return { kind: "opened", ...created, head, left: state.status.changed.length };
};

/**
 * The branch that a pull request from `branch` would go into. It is null if `branch` is a base or the default branch,
 * because opening the pull request would push the work straight there.
 */
async function pullRequestBase(
  { worktree, project }: WorkspaceRecord,
  remote: string,
  branch: string,
): Promise<string | null> {
  const configured = project.base && (await parseBranch(project.folder, project.base)).branch;
  const bases = [worktree?.base, configured, await knownDefaultBranch(project.folder, remote)];
  return bases.includes(branch) ? null : (bases.find((base) => base && base !== "HEAD") ?? null);
}

/** Merge PR. It merges only what its message showed, and otherwise reports how the pull request stands now. */
const handleMergePullRequest: JobHandler<(typeof jobs)["merge-pull-request"]> = async (
  { head, accepted },
  { workspace, signal },
) => {
  const { home, threadId } = workspace;
  const followed = readFollowed(home, threadId);
  if (!followed) throw new Error("this thread follows no pull request. Use /diff, and press Open PR.");
  const { url } = followed;
  const { pull, ...reports } = await readMergeState(url, signal);
  if (pull.state === "open") {
    await changesOf(workspace).refresh();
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

async function actionsFor(state: WorkState, { home, threadId, record }: ThreadPlace): Promise<DiffAction[]> {
  const { remote, branch, operation, hasChanges } = state;
  if (remote === null || branch === null || operation || (record.worktree && !hasChanges)) return [];
  if ((await pullRequestBase(record, remote, record.worktree?.branch ?? branch)) === null) return [];
  const name = readFollowed(home, threadId)?.state === "open" ? "update-pr" : "open-pr";
  return [{ name, position: 40, lands: "push", form: "branch" }];
}

export const pullRequests = defineSessionFeature(contract, {
  jobs: { "pull-request": handlePullRequest, "merge-pull-request": handleMergePullRequest },
  contributions: [diffActions.contribute(actionsFor), mergedCommits.contribute(findMergedHead)],
});
