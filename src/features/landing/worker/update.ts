/** Merges a remote's branch, as it is now, into the worktree. Any conflict stays there for pi. */
import { ContributionPoint, type ResultOf } from "../../../protocol/contract.ts";
import { FILES_LISTED } from "../../../protocol/fields.ts";
import { FinalError } from "../../../protocol/final-error.ts";
import type { JobContext, JobHandler } from "../../../worker/feature-api/session.ts";
import { readStatus } from "../../../worker/git/changes.ts";
import { describeOperation } from "../../../worker/git/layout.ts";
import { refuseOverwrites } from "../../../worker/git/overwrites.ts";
import { displayPath, splitLines } from "../../../worker/git/quoted-paths.ts";
import { fetchBranch, remoteFor } from "../../../worker/git/remotes.ts";
import { git, isAncestor, tryGit } from "../../../worker/git/run.ts";
import { hasSubmodules, updateSubmodules } from "../../../worker/git/submodules.ts";
import { requireRepository, type ThreadRepository } from "../../../worker/git/thread-repository.ts";
import { type RemoteBranch, trackingName, trackingRef } from "../../../worker/git/upstream.ts";
import { describeCheck, warnOfCheck } from "../../checks/worker/api.ts";
import { fingerprintOf, listActions, readCurrentWork, showIfChanged } from "../../review/worker/api.ts";
import { changesOf } from "../../snapshots/worker/api.ts";
import { installInputsOf } from "../../worktrees/worker/api.ts";
import type { jobs } from "../contract.ts";
import { findDestination } from "./push.ts";

/** Returns the branch that the thread's work is to be merged into, if the feature knows better than the worktree does. */
export const baseFinders = new ContributionPoint<(context: JobContext) => Promise<RemoteBranch | null>>();

export async function findRemoteBase(context: JobContext): Promise<RemoteBranch> {
  for (const find of baseFinders.valuesIn(context.features)) {
    const found = await find(context);
    if (found) return found;
  }
  const { projectFolder, worktree } = requireRepository(context.workspace);
  const remote = await remoteFor(projectFolder, worktree.base);
  if (remote === null) throw new Error("the repository has no remote. Add one in the project's folder on the machine.");
  return { remote, branch: worktree.base };
}

/** Returns the branch's commit, which the worktree then has under its tracking name. */
export async function fetchForWorktree(
  { store, path }: ThreadRepository,
  source: RemoteBranch,
  signal: AbortSignal,
): Promise<string> {
  const tip = await fetchBranch(store, source.remote, source.branch, signal);
  if (tip === null) throw new Error(`${source.remote} has no branch ${source.branch}. Push it there first.`);
  await tryGit(path, ["update-ref", trackingRef(source), tip]);
  return tip;
}

/** The worktree must have nothing uncommitted. Returns the files with conflicts, if the merge has stopped at any. */
export async function mergeIntoWorktree(
  { workspace, signal }: JobContext,
  source: RemoteBranch,
  tip: string,
): Promise<string[]> {
  const repository = requireRepository(workspace);
  const [{ path, worktree }, name] = [repository, trackingName(source)];
  const incoming = splitLines(await git(path, ["diff", "--no-ext-diff", "--name-only", `HEAD...${tip}`, "--"]));
  await refuseOverwrites(path, tip, name);
  const merge = async (): Promise<string[]> => {
    try {
      await git(path, ["merge", "--ff", "-m", `Merge remote-tracking branch '${name}'`, tip], { signal });
    } catch (error) {
      const { conflicted } = await readStatus(path);
      if (conflicted.length === 0) throw error;
      return conflicted.map(displayPath);
    }
    if (hasSubmodules(path)) await updateSubmodules(repository);
    return [];
  };
  const conflicts = await changesOf(workspace)
    .trackJob(merge)
    .finally(() => workspace.publisher?.publish());
  const needsSetup = incoming.map(displayPath).some(installInputsOf(workspace.record.project));
  workspace.worktreeRecord.follow(worktree.branch, { needsSetup });
  if (conflicts.length === 0)
    workspace.notes.push(`${name} was merged into your branch, so read a file again before you change it.`);
  return conflicts;
}

/** Update from base, and the same button after a rejected push. */
export const handleUpdate: JobHandler<typeof jobs.update> = async ({ from, shown }, context) => {
  const { workspace, signal } = context;
  const repository = requireRepository(workspace);
  const state = await readCurrentWork(context);
  if (state.isMerging)
    throw new FinalError(
      "the last merge is unfinished. Use /diff, and press Commit once its conflicts are resolved, or Abort merge.",
    );
  if (state.operation) throw new Error(describeOperation(state.operation));
  const source = from === "base" ? await findRemoteBase(context) : await findDestination(workspace, state.root, signal);
  const [tip, name] = [await fetchForWorktree(repository, source, signal), trackingName(source)];
  if (await isAncestor(state.root, tip, state.head)) return { kind: "up-to-date", source: name };
  const changed = shown === "" ? null : await showIfChanged(context, state, shown);
  if (changed) return changed;
  if (state.status.changed.length > 0)
    throw new Error("there are uncommitted changes. Press Commit under /diff first, and then Run here.");

  const commits = Number(await git(state.root, ["rev-list", "--count", `${state.head}..${tip}`, "--"]));
  const conflicts = await mergeIntoWorktree(context, source, tip);
  if (conflicts.length > 0) return { kind: "conflict", base: name, files: conflicts.slice(0, FILES_LISTED) };
  // A button that was not under a diff has shown none of the thread's own unpushed commits.
  return describeUpdate(context, { source: name, commits }, shown !== "" || state.summary.unpushed === undefined);
};

async function describeUpdate(
  context: JobContext,
  merged: { readonly source: string; readonly commits: number },
  mayPush: boolean,
): Promise<ResultOf<typeof jobs.update>> {
  const state = await readCurrentWork(context);
  const actions = mayPush ? await listActions(context, state) : [];
  return {
    kind: "updated",
    ...merged,
    shown: await fingerprintOf(state),
    action: actions.findLast(({ lands, form }) => lands === "push" && form === undefined)?.name,
    check: warnOfCheck(describeCheck(context.workspace, state)) ?? undefined,
  };
}
