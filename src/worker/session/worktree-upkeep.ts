/** Keeps an open worktree and the user's repository in step: before each run, and after anything that can commit. */
import type { InfoEvent } from "../../protocol/events.ts";
import { FILES_LISTED } from "../../protocol/fields.ts";
import { describeError } from "../../protocol/text.ts";
import { currentSandbox } from "../git/confinement.ts";
import { followBase, isClean } from "../git/follow.ts";
import { writeRepositorySettings } from "../git/git-folder.ts";
import { copyHooks } from "../git/hooks.ts";
import { fingerprintOf, listLocalChanges } from "../git/local-changes.ts";
import { publish, resolveInWorktree } from "../git/publish.ts";
import { hasSubmodules, updateSubmodules } from "../git/submodules.ts";
import { projectStamp, syncFromProject } from "../git/sync.ts";
import type { ThreadRepository } from "../git/thread-repository.ts";
import { isInstallInput } from "./install-command.ts";
import type { TrackedWorkspace } from "./span-observation.ts";

/** Before a run, the remote is asked about the base at most this often. */
const REMOTE_INTERVAL_MS = 5 * 60_000;
const FILES_TOLD = 50;

interface KeptWorkspace extends TrackedWorkspace {
  readonly notes: string[];
  readonly inform: (event: InfoEvent) => void;
}

export class WorktreeUpkeep {
  readonly #workspace: KeptWorkspace;
  readonly #repository: ThreadRepository;
  /** Each task waits for the previous one. */
  #last: Promise<void> = Promise.resolve();
  #syncedStamp = "";
  #askedRemoteAt = 0;
  #lastWarning: string | null = null;

  constructor(workspace: KeptWorkspace, repository: ThreadRepository) {
    this.#workspace = workspace;
    this.#repository = repository;
  }

  /** Follows the base if the worktree is clean and merged, and says if the project's folder has changes that it lacks. */
  beforeRun(): Promise<void> {
    return this.#enqueue(async () => {
      const repository = this.#repository;
      // A worktree whose setup has yet to run was created a moment ago.
      const isNew = repository.worktree.setup === "pending" && this.#syncedStamp === "";
      const stamp = projectStamp(repository);
      const hasMoved = stamp !== this.#syncedStamp;
      this.#syncedStamp = stamp;
      if (isNew) this.#askedRemoteAt = Date.now();
      else {
        if (hasMoved) await syncFromProject(repository);
        // A sandbox keeps its own copy of the settings up to date.
        if (hasMoved && !currentSandbox()) await writeRepositorySettings(repository, false);
        await copyHooks(repository);
        await this.#follow();
      }
      await this.#noticeLocalChanges();
    }).catch((error: unknown) => this.#warn(`The worktree could not be brought up to date: ${describeError(error)}`));
  }

  /** Puts the thread's commits on its branch in the user's repository, or says why not. It never rejects. */
  publish(signal?: AbortSignal): Promise<void> {
    return this.#enqueue(async () => this.#warn(await publish(this.#repository, signal))).catch(() => {});
  }

  /** Offers to bring these changes, and tells pi about them. */
  offerLocalChanges(paths: readonly string[]): void {
    const fingerprint = fingerprintOf(paths);
    this.#repository.update({ reportedChanges: fingerprint });
    if (paths.length === 0) return;
    this.#workspace.inform({
      kind: "local-changes",
      files: paths.slice(0, FILES_LISTED),
      fileCount: paths.length,
      fingerprint,
    });
    this.#workspace.notes.push(
      `The user has uncommitted changes in their own checkout, which your clone lacks: ${listForModel(paths)}. If the task is about those, ask the user to press "Bring my changes".`,
    );
  }

  async #follow(): Promise<void> {
    const [workspace, repository] = [this.#workspace, this.#repository];
    const { state, baseRef, worktree } = repository;
    const mayAskRemote =
      Date.now() - this.#askedRemoteAt > REMOTE_INTERVAL_MS && (state.wasPushed || worktree.fetchesBase === true);
    if (!mayAskRemote && (worktree.fetchesBase || state.givenRefs[baseRef] === state.start)) return;
    if (mayAskRemote) this.#askedRemoteAt = Date.now();
    const followed = await followBase(repository, mayAskRemote);
    if (!followed) return;
    const { branch, changedFiles } = followed;
    const needsSetup = changedFiles.some(isInstallInput);
    workspace.update({ worktree: { ...worktree, branch, ...(needsSetup && { setup: "pending" }) } });
    if (hasSubmodules(repository.path)) await updateSubmodules(repository);
    if (changedFiles.length > 0)
      workspace.notes.push(
        `Your branch, now ${branch}, was moved to the latest ${worktree.base}, which changed ${listForModel(changedFiles)}.`,
      );
  }

  /** A thread that has begun work of its own is not told again each time that the user edits another file. */
  async #noticeLocalChanges(): Promise<void> {
    const repository = this.#repository;
    const { state, baseRef } = repository;
    const paths = await listLocalChanges(repository);
    if (fingerprintOf(paths) === (state.reportedChanges || fingerprintOf([]))) return;
    const head = await resolveInWorktree(repository, "HEAD");
    if ([state.givenRefs[baseRef], state.start].includes(head ?? "") && (await isClean(repository)))
      this.offerLocalChanges(paths);
  }

  #enqueue(task: () => Promise<void>): Promise<void> {
    const result = this.#last.then(task);
    this.#last = result.catch(() => {});
    return result;
  }

  /** The same obstacle is named once, however many turns it lasts. */
  #warn(cause: string | null): void {
    if (cause !== null && cause !== this.#lastWarning) this.#workspace.inform({ kind: "warning", cause });
    this.#lastWarning = cause;
  }
}

export function listForModel(paths: readonly string[]): string {
  return (
    JSON.stringify(paths.slice(0, FILES_TOLD)) +
    (paths.length > FILES_TOLD ? ` and ${paths.length - FILES_TOLD} more` : "")
  );
}
