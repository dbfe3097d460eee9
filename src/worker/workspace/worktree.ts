/**
 * What every session in a worktree needs: that the worktree is created, and that its commits reach the user's
 * repository.
 */
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import type { WorkspaceRecord, Worktree } from "../../host/workspace-records.ts";
import { fetchBase, findBaseWarnings } from "../git/base.ts";
import { tryGitOutside } from "../git/outside.ts";
import { publish } from "../git/publish.ts";
import { SPAWN_DELAY_MS } from "../git/shared-calls.ts";
import { repositoryOf, type ThreadPlace, type ThreadRepository } from "../git/thread-repository.ts";
import { checkOutWorktree, isWorktreeComplete, markComplete, planWorktree, prepareGitFolder } from "../git/worktree.ts";
import { RecordStore, type WorktreeStart } from "./record.ts";

/** Brings the files of a worktree that a feature has supplied to the thread's starting commit. It runs git in the sandbox. */
export type CheckOut = () => Promise<void>;

interface OpeningWorkspace extends RecordStore {
  readonly notes: string[];
  readonly warn: (cause: string) => void;
}

/**
 * The first half of creating a worktree, which runs nothing of the project's, and comes before the sandbox starts.
 * `chooseStart` can name another start than the base. If `supply` has put a worktree in place, this returns its function.
 */
export async function placeWorktree(
  workspace: OpeningWorkspace,
  repository: ThreadRepository,
  chooseStart: () => Promise<WorktreeStart | undefined>,
  supply: () => Promise<CheckOut | undefined>,
): Promise<CheckOut | undefined> {
  const { warn } = workspace;
  const { worktree, projectFolder, baseRef } = repository;
  if (!isWorktreeComplete(worktree)) {
    // Nothing is stored until the base is known to exist, so that a thread with a mistyped one can be started again.
    const chosen = worktree.start === "" ? await chooseStart() : {};
    let start: WorktreeStart = chosen ?? {};
    if (!chosen && worktree.fetchesBase) start = await fetchBase(repository, warn);
    else if (!chosen && (await tryGitOutside(projectFolder, ["rev-parse", "--verify", baseRef])) === null) {
      const now = planWorktree(workspace.home, workspace.threadId, projectFolder)?.worktree;
      if (now) warn(`The base branch ${worktree.base} is gone, so this thread goes on from ${now.startedFrom}.`);
      start = { ...now, branch: worktree.branch };
    }
    workspace.worktreeRecord.begin({ ...(!chosen && { continuesWork: undefined }), ...start });
    const checkOut = await supply();
    if (checkOut) return checkOut;
  }
  await prepareGitFolder(repository);
  if (!worktree.isUntrusted) rmSync(distrustMarker(repository), { force: true });
  else if (!existsSync(distrustMarker(repository))) writeFileAtomic(distrustMarker(repository), "");
  return undefined;
}

/** This file repeats the record's `isUntrusted`, so that losing the record does not make the code trusted. */
function distrustMarker({ stateFolder }: ThreadRepository): string {
  return join(stateFolder, "untrusted");
}

/** For a record that was rebuilt. */
export function withStoredDistrust(place: ThreadPlace): WorkspaceRecord {
  const repository = repositoryOf(place);
  if (!repository || !existsSync(distrustMarker(repository))) return place.record;
  return { ...place.record, worktree: { ...repository.worktree, isUntrusted: true } };
}

/** The second half, which runs git in the sandbox. `addFiles` is called for a new worktree, before that counts as complete. */
export async function fillWorktree(
  workspace: OpeningWorkspace,
  repository: ThreadRepository,
  checkOut: CheckOut | undefined,
  addFiles: () => Promise<void>,
): Promise<void> {
  const { warn } = workspace;
  const { worktree, projectFolder } = repository;
  const isNew = !isWorktreeComplete(worktree);
  await (checkOut ? checkOut() : checkOutWorktree(repository, workspace.record.folder, warn));
  if (isNew) {
    // This asks the remote, which must not delay the first message.
    if (
      worktree.start &&
      !isForked(worktree) &&
      !worktree.continuesWork &&
      !(worktree.fetchesBase && worktree.base === workspace.record.project.base)
    )
      void sleep(SPAWN_DELAY_MS)
        .then(() => findBaseWarnings(projectFolder, worktree))
        .then(
          (warnings) => warnings.forEach(warn),
          () => {},
        );
    await addFiles();
    markComplete(repository);
    if (workspace.record.session !== null && worktree.start === "")
      workspace.notes.push(
        `It was removed while it was not in use, and is now a new clone of the latest ${worktree.base}.`,
      );
  }
  if (worktree.start) workspace.worktreeRecord.forgetStart();
}

/** Whether the worktree is to be created with the files of another thread. */
export function isForked({ tree, snapshot }: Worktree): boolean {
  return tree !== null || snapshot !== undefined;
}

/** Keeps the thread's branch in the user's repository at the worktree's last commit. */
export class BranchPublisher {
  readonly #repository: ThreadRepository;
  readonly #onWarning: (cause: string) => void;
  /** Resolves when all that was enqueued has ended. */
  #last: Promise<void> = Promise.resolve();
  #lastWarning: string | null = null;

  constructor(repository: ThreadRepository, onWarning: (cause: string) => void) {
    this.#repository = repository;
    this.#onWarning = onWarning;
  }

  /** Call it after anything that can commit. It warns the thread if the branch cannot be updated, and never rejects. */
  publish(signal?: AbortSignal): Promise<void> {
    return this.enqueue(async () => this.warn(await publish(this.#repository, signal))).catch(() => {});
  }

  /** Runs work that can move the branch, at a time when nothing is being published. */
  enqueue(work: () => Promise<void>): Promise<void> {
    const result = this.#last.then(work);
    this.#last = result.catch(() => {});
    return result;
  }

  /** Warns the thread, unless the last warning had the same cause. Pass null when that problem is gone. */
  warn(cause: string | null): void {
    if (cause !== null && cause !== this.#lastWarning) this.#onWarning(cause);
    this.#lastWarning = cause;
  }
}
