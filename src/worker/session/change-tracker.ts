/**
 * Takes a snapshot of the thread's folder before a run first writes and when it has ended. It records in the turn log
 * what each message led to, and in the record which uncommitted files are the thread's.
 */
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import type { Home } from "../../host/home.ts";
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import { describeError } from "../../protocol/text.ts";
import { isWithin, realPath } from "../../host/paths.ts";
import { currentSandbox } from "../git/confinement.ts";
import { workingTreeOf } from "../git/thread-repository.ts";
import { runProgram } from "../git/program.ts";
import { displayPath } from "../git/quoted-paths.ts";
import { listUpdates, type Span } from "../git/restore-plan.ts";
import { SnapshotRepository } from "../git/snapshot-repository.ts";
import { type ContentIds, listRenames, type Snapshot, takeSnapshot } from "../git/snapshots.ts";
import { listOlderFiles } from "../git/uncovered.ts";
import { type Segment, TurnLog } from "../undo/turn-log.ts";
import { foreignFiles, markForeign, ownFiles } from "./ownership.ts";

export interface TrackedWorkspace {
  readonly home: Home;
  readonly threadId: string;
  readonly record: WorkspaceRecord;
  update(patch: Partial<WorkspaceRecord>): void;
}

/** What the tracker needs of the open session. */
export interface TrackedSession {
  /** The session entry of the last user message, or an empty string. */
  lastMessageId(): string;
  /** A run that changed files has ended. */
  onChanged(): Promise<void>;
  /** A snapshot has failed. */
  onWarning(cause: string): void;
}

export interface EditedFolder {
  readonly repository: SnapshotRepository;
  readonly current: Snapshot;
  /** The quoted paths of the files that have someone else's uncommitted changes. */
  readonly foreign: ReadonlySet<string>;
}

/** A snapshot, the time at which it was begun, and what is known about the span that it ends. */
interface Observation extends Pick<Span, "uncovered" | "foreign"> {
  readonly at: number;
  readonly snapshot: Snapshot;
}

export class ChangeTracker {
  session: TrackedSession | null = null;
  readonly turns: TurnLog;
  readonly #workspace: TrackedWorkspace;
  /** Each snapshot waits for the previous one, so that their results are applied in order. */
  #last: Promise<void> = Promise.resolve();
  #isTracking = false;
  #hasChanged = false;

  constructor(workspace: TrackedWorkspace) {
    this.#workspace = workspace;
    this.turns = new TurnLog(workspace.home, workspace.threadId);
  }

  /** Null outside a git repository, where there are no snapshots. */
  get repository(): SnapshotRepository | null {
    const { home, record } = this.#workspace;
    const root = workingTreeOf(record);
    // A sandbox cannot show a repository whose working tree is the user's home folder.
    return root === null || !existsSync(record.folder) || (currentSandbox() && isWithin(realPath(homedir()), root))
      ? null
      : new SnapshotRepository(home, record.project.folder, root);
  }

  /** A folder's first snapshot reads every file. This takes it ahead of time, so that no turn has to wait for all of that. */
  prepare(): void {
    void this.#enqueue(async (repository) => {
      if (!existsSync(repository.index))
        repository.keep(this.#workspace.threadId, (await takeSnapshot(repository, false)).snapshot.tree);
    });
  }

  /** Call it before anything that can write. Only a run's first call takes a snapshot. */
  start(): Promise<void> {
    if (this.#isTracking) return this.#last;
    this.#isTracking = true;
    return this.#mark();
  }

  stop(): Promise<void> {
    if (!this.#isTracking) return this.#last;
    this.#isTracking = false;
    void this.#mark();
    return this.#enqueue(async () => {
      if (this.#hasChanged) await this.session?.onChanged();
      this.#hasChanged = false;
    });
  }

  /** pi has read another message. If it is writing, what it changes from here on belongs to that message. */
  onMessageRead(): void {
    if (this.#isTracking) void this.#mark();
  }

  /** Brings the turn log and the record's `ownContent` up to date, whether or not a run is in progress. */
  refresh(): Promise<void> {
    const isCurrent = this.#workspace.record.worktree !== null && this.turns.segments.at(-1)?.after !== null;
    return isCurrent ? this.#last : this.#mark();
  }

  /**
   * Runs `change`, which restores files while no run is in progress. The files stay or become the thread's as they would
   * in a run. Outside git, its argument is null.
   */
  edit<T>(change: (folder: EditedFolder | null) => Promise<T>): Promise<T> {
    const result = this.#last.then(async () => {
      const { repository } = this;
      if (!repository) return change(null);
      const start = await this.#snapshot(repository, true);
      this.#recordSegment(start, false);
      const { folder, ownContent, contentBeforeRun } = this.#workspace.record;
      const foreign = foreignFiles(ownContent ?? {}, contentBeforeRun ?? {});
      try {
        return await change({ repository, current: start.snapshot, foreign });
      } finally {
        await keepFolder(repository.root, folder).catch(() => {});
        await this.#snapshot(repository, false, { at: start.at, before: start.snapshot }).catch(() => {});
      }
    });
    this.#last = Promise.allSettled([result]).then(() => {});
    return result;
  }

  /** Call it during `edit`, for the files in which it brings back someone else's changes. */
  disown(paths: readonly string[]): void {
    const { contentBeforeRun } = this.#workspace.record;
    if (contentBeforeRun && paths.length > 0)
      this.#workspace.update({ contentBeforeRun: markForeign(contentBeforeRun, paths) });
  }

  /** Ends the open segment, and begins another if a run is writing. */
  #mark(): Promise<void> {
    const isWriting = this.#isTracking;
    return this.#enqueue(async (repository) =>
      this.#recordSegment(await this.#snapshot(repository, isWriting), isWriting),
    );
  }

  #enqueue(work: (repository: SnapshotRepository) => Promise<void>): Promise<void> {
    const run = async (): Promise<void> => {
      const { repository } = this;
      if (repository) await work(repository);
    };
    const warn = (error: unknown): void =>
      this.session?.onWarning(
        `No snapshot of the folder could be taken, so Commit and /undo may leave out pi's changes: ${describeError(error)}`,
      );
    return (this.#last = this.#last.then(run).catch(warn));
  }

  /** After a crash, this is still the segment of the interrupted run. */
  get #openSegment(): Segment | undefined {
    return this.turns.segments.find(({ after }) => after === null);
  }

  #recordSegment({ at, snapshot: now, ...found }: Observation, isWriting: boolean): void {
    const open = this.#openSegment;
    if (open && open.before.tree !== now.tree) this.#hasChanged = true;
    const ended = this.turns.segments.map((each) => (each === open ? { ...each, ...found, after: now } : each));
    const entryId = this.session?.lastMessageId() ?? "";
    if (open || isWriting)
      this.turns.setSegments(isWriting ? [...ended, { at, entryId, before: now, after: null }] : ended);
  }

  /** `start` is where the changes began that this snapshot ends, if there were any. */
  async #snapshot(
    repository: SnapshotRepository,
    isWriting: boolean,
    start: Pick<Segment, "at" | "before"> | undefined = this.#openSegment,
  ): Promise<Observation> {
    const workspace = this.#workspace;
    // All changes in a worktree are its thread's.
    const isShared = workspace.record.worktree === null;
    const at = Date.now();
    const { snapshot, contentIds: now } = await takeSnapshot(repository, isShared);
    repository.keep(workspace.threadId, snapshot.tree);
    const trees = [start?.before.tree ?? snapshot.tree, snapshot.tree] as const;
    const updates = trees[0] === trees[1] ? [] : await listUpdates(repository, ...trees);
    const older = listOlderFiles(repository, updates, start?.at ?? 0);
    // After a crash, `before` is still that of the interrupted run.
    const { own, before } = storedContent(workspace.record, now);
    const others = foreignFiles(own, before ?? {});
    const foreign = updates.map(({ path }) => path).filter((path) => others.has(path));
    const renames = older.length + foreign.length > 0 ? await listRenames(repository, ...trees) : undefined;
    const uncovered = older.filter((path) => !renames?.has(path));
    if (isShared) {
      const ownContent = ownFiles(own, before && markForeign(before, uncovered), now, renames);
      const touchedPaths = Object.keys(ownContent).map(displayPath);
      workspace.update({ ownContent, contentBeforeRun: isWriting ? now : null, touchedPaths, changedBeforeRun: null });
    }
    return { at, snapshot, uncovered, foreign };
  }
}

/** git removes a folder with its last file, even if that is the folder in which the thread and this process work. */
async function keepFolder(root: string, folder: string): Promise<void> {
  if (existsSync(folder)) return;
  await runProgram("mkdir", root, ["-p", folder]);
  process.chdir(folder);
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
