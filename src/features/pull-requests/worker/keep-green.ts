/**
 * The two jobs of Keep it green: one finds what is wrong with the pull request, and the other pushes pi's fix. The Thread
 * decides when each runs. Both can be repeated after a crash.
 */
import { createQuestion } from "../../../protocol/dialogs.ts";
import { FILES_LISTED } from "../../../protocol/fields.ts";
import { clip } from "../../../protocol/text.ts";
import type { JobContext, JobHandler } from "../../../worker/feature-api/session.ts";
import { refuseOverwrites } from "../../../worker/git/overwrites.ts";
import { exportObjects } from "../../../worker/git/publish.ts";
import { displayPath, splitLines } from "../../../worker/git/quoted-paths.ts";
import { git, isAncestor } from "../../../worker/git/run.ts";
import { requireRepository, type ThreadRepository } from "../../../worker/git/thread-repository.ts";
import { isAddress, trackingName } from "../../../worker/git/upstream.ts";
import { askOnceForPush, hideInPatch } from "../../../worker/secrets/patch.ts";
import { describeCheck } from "../../checks/worker/api.ts";
import {
  findOpenPullRequest,
  follow,
  isCollaborator,
  parsePullRequestUrl,
  readFollowed,
  readNews,
  setFixingAlone,
} from "../../github/worker/api.ts";
import {
  BehindRemoteError,
  commitWork,
  fetchForWorktree,
  findDestination,
  findRemoteBase,
  mergeIntoWorktree,
  push,
} from "../../landing/worker/api.ts";
import { readCurrentWork, type WorkState } from "../../review/worker/api.ts";
import { CI_PATCH_LIMIT, FAILURES_SENT, type jobs, questions } from "../contract.ts";
import { isCiConfiguration } from "./ci-files.ts";
import { changesOf } from "../../snapshots/worker/api.ts";
import { readPull } from "./pull-requests.ts";

export const handleInspect: JobHandler<(typeof jobs)["inspect-pull-request"]> = async ({ number }, context) => {
  const { workspace, signal } = context;
  const repository = requireRepository(workspace);
  const url = readFollowed(workspace.home, workspace.threadId)?.url;
  const pull = url && parsePullRequestUrl(url).number === number && (await readPull(url, signal));
  if (!url || !pull || pull.state !== "open") return { kind: "refused", why: "not-open" };
  // Whoever writes the code also writes its logs, and only a collaborator's words may set pi to work unseen.
  // Unless the thread pushes to the pull request's fork, an untrusted fork's code is not by the pull request's author.
  const isByOutsider = isAddress(repository.state.upstream?.remote ?? "")
    ? !isCollaborator(pull.author_association)
    : repository.worktree.isUntrusted;
  if (isByOutsider) return { kind: "refused", why: "outsider" };

  const { head, news } = await readNews(url, new Set(), signal);
  const failures = news.filter(({ kind }) => kind === "check-failed").map(({ title: name, text }) => ({ name, text }));
  const hasConflicts = news.some(({ kind }) => kind === "conflict");
  if (failures.length === 0 && !hasConflicts) return { kind: "fine" };

  const state = await readCurrentWork(context);
  if (state.operation || state.status.changed.length > 0 || !findOpenPullRequest(workspace, state.branch))
    return { kind: "unpushed-work", head };
  const destination = await findDestination(workspace, state.root, signal);
  const tip = await fetchForWorktree(repository, destination, signal);
  // For a moment after a push, GitHub still reports on the commit before it.
  if (tip !== head) return { kind: "fine" };
  if (!(await isAncestor(state.root, state.head, head))) return { kind: "unpushed-work", head };
  if (state.head !== head) await mergeIntoWorktree(context, destination, head);

  const source = hasConflicts ? await findRemoteBase(context) : null;
  const base = source && { name: trackingName(source), commit: await fetchForWorktree(repository, source, signal) };
  if (base) await refuseOverwrites(state.root, base.commit, base.name);
  return { kind: "broken", head, failures: failures.slice(0, FAILURES_SENT), base };
};

/** `start` is the pull request's commit, at which the worktree was, with nothing uncommitted, before pi's fix. */
export const handlePushFix: JobHandler<(typeof jobs)["push-fix"]> = async ({ start, base, message }, context) => {
  const { workspace, signal, ask } = context;
  const repository = requireRepository(workspace);
  // The fix's turn may still be reporting its changes, and must not offer Update PR for what is about to be pushed.
  await changesOf(workspace).stop();
  setFixingAlone(workspace, false);
  let state = await readCurrentWork(context);
  const followed = findOpenPullRequest(workspace, state.branch);
  if (!followed || (await readPull(followed.url, signal)).state !== "open") return { kind: "held", why: "not-open" };
  const hasUncommitted = state.own.length > 0 || state.isMerging;
  if (!hasUncommitted && state.head === start) return { kind: "held", why: "unchanged" };
  if (!(await isAncestor(state.root, start, state.head))) return { kind: "held", why: "rewritten" };
  if (!["none", "passed"].includes(describeCheck(workspace, state).kind)) return { kind: "held", why: "check" };

  const confirmSecrets = askOnceForPush(async (question) => (await ask(question))?.button === "yes");
  if (hasUncommitted) {
    await commitWork(context, state, message, confirmSecrets);
    state = await readCurrentWork(context);
    const { kind } = describeCheck(workspace, state);
    if (kind !== "none" && (kind !== "passed" || state.own.length > 0)) return { kind: "held", why: "hooks" };
  }
  if (state.operation) return { kind: "held", why: "rewritten" };
  const destination = await findDestination(workspace, state.root, signal);
  const wasPushed = (await fetchForWorktree(repository, destination, signal)) === state.head;
  if (!wasPushed && !(await confirmCiChanges(context, state, start, base))) return { kind: "held", why: "ci" };
  try {
    // The only other question is whether to replace commits, which it never does.
    const confirm: Parameters<typeof push>[2]["confirm"] = async (question) =>
      question.kind === "secret" && confirmSecrets(question);
    await push(workspace, state, { signal, confirm });
  } catch (error) {
    if (error instanceof BehindRemoteError) return { kind: "held", why: "rejected" };
    throw error;
  }
  follow(workspace.home, workspace.threadId, followed.url, state.head);
  const files = splitLines(await git(state.root, ["diff-tree", "-r", "--name-only", start, state.head, "--"]));
  return { kind: "pushed", url: followed.url, start, head: state.head, files: files.length };
};

/** Resolves to true if the fix leaves the CI's configuration alone, or a person agrees to its change. */
async function confirmCiChanges(
  { workspace, signal, ask }: JobContext,
  { head }: WorkState,
  start: string,
  base: string | null,
): Promise<boolean> {
  const repository = requireRepository(workspace);
  await exportObjects(repository, [head], "store", signal);
  const files = await listCiChanges(repository, { start, base, head });
  if (files.length === 0) return true;
  const args = ["diff-tree", "-r", "-p", "--unified=1", start, head, "--", ...files];
  const whole = await hideInPatch(await repository.store.git(args, { env: { GIT_LITERAL_PATHSPECS: "1" } }));
  const patch = whole.replace(/^(diff --git|index|---) .*\n/gm, (line) =>
    /^--- (?!"?a\/|\/dev)/.test(line) ? line : "",
  );
  const change = {
    files: files.slice(0, FILES_LISTED),
    fileCount: files.length,
    patch: clip(patch, CI_PATCH_LIMIT),
    isCut: patch.length > CI_PATCH_LIMIT,
  };
  return (await ask(createQuestion(questions["ci-change"], change)))?.button === "yes";
}

/**
 * Leaves out a file that only the base has changed, and that the fix has taken as it is. The commits are compared in the
 * object store, because a command can change what git says in the worktree.
 */
async function listCiChanges(
  { store }: ThreadRepository,
  { start, base, head }: { readonly start: string; readonly base: string | null; readonly head: string },
): Promise<string[]> {
  const between = async (from: string, to: string): Promise<string[]> =>
    splitLines(await store.git(["diff-tree", "-r", "--name-only", from, to, "--"]))
      .map(displayPath)
      .filter(isCiConfiguration);
  const changed = await between(start, head);
  if (base === null || changed.length === 0) return changed;
  const forkPoint = await store.git(["merge-base", start, base]);
  const notFromBase = new Set([...(await between(base, head)), ...(await between(forkPoint, start))]);
  return changed.filter((path) => notFromBase.has(path));
}
