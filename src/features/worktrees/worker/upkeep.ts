/** Brings a worktree up to date with the user's repository before each run. */
import { createEvent } from "../../../protocol/events.ts";
import { FILES_LISTED } from "../../../protocol/fields.ts";
import { describeError } from "../../../protocol/text.ts";
import { oncePer } from "../../../worker/feature-api/state.ts";
import { isBaseRewritten, isMergedInto, refreshRemoteBase } from "../../../worker/git/base.ts";
import { readStatus } from "../../../worker/git/changes.ts";
import { currentSandbox } from "../../../worker/git/confinement.ts";
import { projectStamp, syncFromProject, writeRepositorySettings } from "../../../worker/git/git-folder.ts";
import { copyHooks } from "../../../worker/git/hooks.ts";
import { operationInProgress } from "../../../worker/git/layout.ts";
import { resolveInWorktree } from "../../../worker/git/publish.ts";
import { displayPath, splitLines } from "../../../worker/git/quoted-paths.ts";
import { currentBranch, git, isAncestor } from "../../../worker/git/run.ts";
import { coalesceByFolder } from "../../../worker/git/shared-calls.ts";
import { hasSubmodules, updateSubmodules } from "../../../worker/git/submodules.ts";
import { requireRepository, type ThreadRepository } from "../../../worker/git/thread-repository.ts";
import { nextBranchName } from "../../../worker/git/worktree.ts";
import { Workspace } from "../../../worker/workspace/workspace.ts";
import { BranchPublisher } from "../../../worker/workspace/worktree.ts";
import { setIssue } from "../../../worker/workspace/issue.ts";
import { events } from "../contract.ts";
import { fingerprintOf, listLocalChanges } from "./local-changes.ts";
import { installInputsOf } from "./lockfiles.ts";

/** Before a run, the remote is asked about the base at most this often. */
const REMOTE_INTERVAL_MS = 5 * 60_000;
const FILES_TOLD = 50;

/** It is null if the thread works in the project's own folder. */
export const upkeepOf = oncePer(
  (workspace: Workspace) => workspace.publisher && new WorktreeUpkeep(workspace, workspace.publisher),
);

class WorktreeUpkeep {
  readonly #workspace: Workspace;
  readonly #publisher: BranchPublisher;
  readonly #repository: ThreadRepository;
  #syncedStamp = "";
  #askedRemoteAt = 0;
  /** The changes in the project's folder, if they were listed while the session opened. */
  #localChanges: Promise<string[] | null> | undefined;
  #isComparisonDue = false;
  #comparison: Promise<void> | undefined;
  readonly #listInFolder = coalesceByFolder(() => listLocalChanges(this.#repository));

  constructor(workspace: Workspace, publisher: BranchPublisher) {
    this.#workspace = workspace;
    this.#publisher = publisher;
    this.#repository = requireRepository(workspace);
  }

  /** Starts listing the uncommitted changes in the project's folder, so that the first run need not wait for that. */
  listChangesEarly(): void {
    this.#localChanges = this.#listChanges();
    this.#localChanges.catch(() => {});
  }

  /**
   * Follows the base if the worktree is clean and merged. A session's first run also waits to hear of changes in the
   * project's folder. Finding those examines every file, so for a later run that is left to `compareIfDue`.
   */
  beforeRun(): Promise<void> {
    return this.#enqueue(async () => {
      const repository = this.#repository;
      const isFirst = this.#syncedStamp === "";
      const stamp = projectStamp(repository);
      const hasMoved = stamp !== this.#syncedStamp;
      this.#syncedStamp = stamp;
      if (isFirst && this.#workspace.isWorktreeNew) this.#askedRemoteAt = Date.now();
      else {
        if (hasMoved) await syncFromProject(repository);
        // A sandbox keeps its own copy of the settings up to date.
        if (hasMoved && !currentSandbox()) await writeRepositorySettings(repository, false);
        await copyHooks(repository);
        await this.#follow();
      }
      this.#isComparisonDue = !isFirst;
      if (isFirst) await this.#noticeLocalChanges(await (this.#localChanges ?? this.#listChanges()));
    });
  }

  /** Says, once in a run, if the project's folder has changes that the worktree lacks. Await it before pi writes. */
  compareIfDue(): Promise<void> | undefined {
    if (this.#isComparisonDue) {
      // The listing stays out of the queue, where the next message would have to wait for it.
      const listed = this.#listChanges();
      const notice = (): Promise<void> => this.#enqueue(async () => this.#noticeLocalChanges(await listed));
      this.#comparison = listed.then(notice, notice);
    }
    this.#isComparisonDue = false;
    return this.#comparison;
  }

  #enqueue(work: () => Promise<void>): Promise<void> {
    return this.#publisher
      .enqueue(work)
      .catch((error: unknown) =>
        this.#publisher.warn(`The worktree could not be brought up to date: ${describeError(error)}`),
      );
  }

  /** Offers to bring these changes, and tells pi about them. */
  reportLocalChanges(paths: readonly string[]): void {
    const fingerprint = fingerprintOf(paths);
    this.#repository.update({ reportedChanges: fingerprint });
    if (paths.length === 0) return;
    const files = paths.slice(0, FILES_LISTED);
    this.#workspace.inform(createEvent(events["local-changes"], { files, fileCount: paths.length, fingerprint }));
    this.#workspace.notes.push(
      `The user has uncommitted changes in their own checkout, which your clone lacks: ${listForModel(paths)}. If the task is about those, ask the user to press "Bring my changes".`,
    );
  }

  async #follow(): Promise<void> {
    const [workspace, repository] = [this.#workspace, this.#repository];
    const { state, baseRef, worktree } = repository;
    // An existing branch that the thread goes on with may have no commit of its own yet, and would count as merged.
    if (state.upstream && !state.wasPushed) return;
    const mayAskRemote =
      Date.now() - this.#askedRemoteAt > REMOTE_INTERVAL_MS && (state.wasPushed || worktree.fetchesBase === true);
    if (!mayAskRemote && (worktree.fetchesBase || state.givenRefs[baseRef] === state.start)) return;
    if (mayAskRemote) this.#askedRemoteAt = Date.now();
    const followed = await followBase(repository, mayAskRemote);
    if (!followed) return;
    const { branch, changedFiles } = followed;
    // The work that was pushed for the issue is merged.
    if (state.wasPushed) setIssue(workspace, undefined);
    const needsSetup = changedFiles.some(installInputsOf(workspace.record.project));
    workspace.worktreeRecord.follow(branch, { needsSetup });
    if (hasSubmodules(repository.path)) await updateSubmodules(repository);
    if (changedFiles.length > 0)
      workspace.notes.push(
        `Your branch, now ${branch}, was moved to the latest ${worktree.base}, which changed ${listForModel(changedFiles)}.`,
      );
  }

  /** Resolves to null if the user's changes were not made on the thread's branch, or a stranger's code could read them. */
  async #listChanges(): Promise<string[] | null> {
    const { worktree, projectFolder } = this.#repository;
    return worktree.continuesWork || worktree.isUntrusted ? null : this.#listInFolder(projectFolder);
  }

  /** A thread that has begun work of its own is not told again each time that the user edits another file. */
  async #noticeLocalChanges(paths: readonly string[] | null): Promise<void> {
    const repository = this.#repository;
    const { state, baseRef } = repository;
    if (paths === null || fingerprintOf(paths) === (state.reportedChanges || fingerprintOf([]))) return;
    const head = await resolveInWorktree(repository, "HEAD");
    if ([state.givenRefs[baseRef], state.start].includes(head ?? "") && (await isClean(repository)))
      this.reportLocalChanges(paths);
  }
}

export function listForModel(paths: readonly string[]): string {
  return (
    JSON.stringify(paths.slice(0, FILES_TOLD)) +
    (paths.length > FILES_TOLD ? ` and ${paths.length - FILES_TOLD} more` : "")
  );
}

interface Followed {
  /** It is a new name if the old branch was pushed and then squashed, because new work could not be pushed to that. */
  readonly branch: string;
  readonly changedFiles: readonly string[];
}

/** Pairs of a worktree's commit and a base's commit that lacks it. Looking for a squashed commit can take seconds. */
const unmerged = new Set<string>();

/** Whether the worktree has nothing uncommitted, and is on its own branch. */
async function isClean({ path, worktree }: ThreadRepository): Promise<boolean> {
  if (operationInProgress(path) || (await currentBranch(path)) !== worktree.branch) return false;
  const { changed, nested } = await readStatus(path);
  return changed.length + nested.length === 0;
}

/**
 * Moves a worktree that is clean and merged to the latest commit of its base, so that a long-lived thread stays
 * current. Returns null if the worktree stays where it is. Call `syncFromProject` first.
 */
async function followBase(repository: ThreadRepository, mayAskRemote: boolean): Promise<Followed | null> {
  const { path, worktree, baseRef, state } = repository;
  const head = await resolveInWorktree(repository, "HEAD");
  const local = worktree.fetchesBase ? undefined : state.givenRefs[baseRef];
  // A branch that was pushed may have been merged on the remote.
  const asksRemote = mayAskRemote && (worktree.fetchesBase === true || state.wasPushed);
  if (head === null || (!asksRemote && (local ?? head) === head) || !(await isClean(repository))) return null;
  const ifAhead = async (tip: string | null | undefined): Promise<string | null> => {
    if (!tip || unmerged.has(head + tip) || (await isAncestor(path, tip, head))) return null;
    if (await isMergedInto(path, head, tip)) return tip;
    unmerged.add(head + tip);
    return null;
  };
  const isRewritten = local !== undefined && head === state.start && (await isBaseRewritten(repository, local));
  const tip =
    (isRewritten ? local : await ifAhead(local)) ??
    (asksRemote ? await ifAhead(await refreshRemoteBase(repository)) : null);
  if (tip === null) return null;
  const needsNewName = state.wasPushed && !(await isAncestor(path, head, tip));
  const branch = needsNewName ? nextBranchName(repository) : worktree.branch;
  await git(path, ["checkout", "--quiet", "--no-overwrite-ignore", "--no-track", "-B", branch, tip, "--"]);
  if (needsNewName) await git(path, ["branch", "--delete", "--force", worktree.branch]);
  repository.update({
    start: tip,
    isStartRemote: tip !== local,
    // The work that was for that branch is merged.
    ...(state.wasPushed && { upstream: undefined }),
    ...(needsNewName && { published: "", wasPushed: false }),
  });
  const changedFiles = splitLines(await git(path, ["diff-tree", "-r", "--name-only", head, tip, "--"])).map(
    displayPath,
  );
  return { branch, changedFiles };
}
