/** Takes a snapshot of the thread's folder before a run first writes and when it has ended, and records what it changed. */
import type { Home } from "../../host/home.ts";
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import { describeError } from "../../protocol/text.ts";
import { findGitLayout } from "../git/layout.ts";
import { displayPath } from "../git/quoted-paths.ts";
import { type ContentIds, listRenames, takeSnapshot } from "../git/snapshots.ts";
import { ownFiles } from "./ownership.ts";

interface TrackedWorkspace {
  readonly home: Home;
  readonly threadId: string;
  readonly record: WorkspaceRecord;
  update(patch: Partial<WorkspaceRecord>): void;
}

type Moment = "before" | "after" | "now";

export class ChangeTracker {
  /** Tells the thread that a snapshot has failed. */
  onWarning = (_cause: string): void => {};
  readonly #workspace: TrackedWorkspace;
  /** Each snapshot waits for the previous one, so that their results are applied in order. */
  #last: Promise<void> = Promise.resolve();
  #isTracking = false;

  constructor(workspace: TrackedWorkspace) {
    this.#workspace = workspace;
  }

  /** Call it before anything that can write. Only a run's first call takes a snapshot. */
  start(): Promise<void> {
    return this.#setTracking(true);
  }

  stop(): Promise<void> {
    return this.#setTracking(false);
  }

  /** Brings the record's `ownContent` up to date, whether or not a run is in progress. */
  refresh(): Promise<void> {
    return this.#workspace.record.worktree ? this.#last : this.#enqueue("now");
  }

  #setTracking(isTracking: boolean): Promise<void> {
    if (isTracking === this.#isTracking) return this.#last;
    this.#isTracking = isTracking;
    return this.#enqueue(isTracking ? "before" : "after");
  }

  #enqueue(moment: Moment): Promise<void> {
    const warn = (error: unknown): void =>
      this.onWarning(
        `No snapshot of the folder could be taken, so Commit may leave out pi's changes: ${describeError(error)}`,
      );
    return (this.#last = this.#last.then(() => this.#snapshot(moment)).catch(warn));
  }

  async #snapshot(moment: Moment): Promise<void> {
    const workspace = this.#workspace;
    const { home, threadId } = workspace;
    const { folder, project, worktree } = workspace.record;
    const root = findGitLayout(folder)?.root;
    if (root === undefined) return;
    const place = { home, projectFolder: project.folder, root };
    const group = `threads/${threadId}`;
    const now = await takeSnapshot(place, `${group}/${Date.now()}-${moment}`);
    // All changes in a worktree are its thread's.
    if (worktree) return;
    // After a crash, `before` is still that of the interrupted run.
    const { own, before } = storedContent(workspace.record, now);
    const hadChanges = Object.keys(before ?? {}).length > 0;
    const ownContent = ownFiles(own, before, now, hadChanges ? await listRenames(place, group) : undefined);
    const isWriting = moment === "before" || (moment === "now" && this.#isTracking);
    const touchedPaths = Object.keys(ownContent).map(displayPath);
    workspace.update({ ownContent, contentBeforeRun: isWriting ? now : null, touchedPaths, changedBeforeRun: null });
  }
}

/** A record of the first release has only the files' names, so they are taken with the content that they have now. */
function storedContent(record: WorkspaceRecord, now: ContentIds): { own: ContentIds; before: ContentIds | null } {
  const named = (paths: readonly string[]): ContentIds =>
    Object.fromEntries(Object.entries(now).filter(([path]) => paths.includes(displayPath(path))));
  return {
    own: record.ownContent ?? named(record.touchedPaths),
    before: record.changedBeforeRun ? named(record.changedBeforeRun) : (record.contentBeforeRun ?? null),
  };
}
