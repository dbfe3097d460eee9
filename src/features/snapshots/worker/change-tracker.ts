/**
 * Takes a snapshot of the thread's folder before a run first writes and when it has ended. It records in the turn log
 * what each message led to, and in the record which uncommitted files are the thread's.
 */
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { relative, resolve } from "node:path";
import { isWithin, realPath } from "../../../host/paths.ts";
import { describeError } from "../../../protocol/text.ts";
import { oncePer } from "../../../worker/feature-api/state.ts";
import { scopeOf } from "../../../worker/git/changes.ts";
import { currentSandbox } from "../../../worker/git/confinement.ts";
import { runProgram } from "../../../worker/git/run.ts";
import { repositoryOf, type ThreadRepository } from "../../../worker/git/thread-repository.ts";
import { Workspace } from "../../../worker/workspace/workspace.ts";
import { foreignFiles, ownershipOf, OwnershipWriter } from "./ownership.ts";
import { PACKED_FROM_BYTES, packSnapshots } from "./pruning.ts";
import { type FolderState, SnapshotRepository } from "./repository.ts";
import { type Snapshot, type TakenSnapshot, takeSnapshot } from "./snapshots.ts";
import { observeSpan, type OpenSpan, registerWriter } from "./span-observation.ts";
import { type Segment, TurnLog } from "./turn-log.ts";

/** What the tracker needs of the open session. */
interface TrackedSession {
  /** The session entry of the last user message, or an empty string. */
  lastMessageId(): string;
  /** A snapshot has failed. */
  onWarning(cause: string): void;
}

export interface EditedFolder {
  readonly repository: SnapshotRepository;
  /** It is null in the project's own folder. */
  readonly worktree: ThreadRepository | null;
  readonly current: Snapshot;
  readonly state: FolderState;
  /** The quoted paths of the files that have someone else's uncommitted changes. */
  readonly foreign: ReadonlySet<string>;
}

/** Who can write from a snapshot on: pi, a job such as Commit, or a restoration, which the turn log records by itself. */
type NextWriter = "run" | "job" | "restoration" | null;

export const changesOf = oncePer((workspace: Workspace) => new ChangeTracker(workspace));

export class ChangeTracker {
  session: TrackedSession | null = null;
  readonly turns: TurnLog;
  readonly #workspace: Workspace;
  readonly #ownership: OwnershipWriter;
  readonly #changeListeners: (() => Promise<void>)[] = [];
  /** Each snapshot waits for the previous one, so that their results are applied in order. */
  #last: Promise<void> = Promise.resolve();
  #isTracking = false;
  #hasChanged = false;
  /** How many commands of people are running, and how many have been started. */
  #otherWriters = 0;
  #otherWritersStarted = 0;
  #unpackedBytes = 0;

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
    this.#ownership = new OwnershipWriter(workspace);
    this.turns = new TurnLog(workspace.home, workspace.threadId);
    // After a crash, a segment is still open, and anyone may have written since.
    this.#amendOpenSegment(() => ({ hasOtherWriter: true, hasCommands: true }));
  }

  /** Null outside a git repository, where there are no snapshots. */
  get repository(): SnapshotRepository | null {
    const { home, record } = this.#workspace;
    const scope = existsSync(record.folder) ? scopeOf(this.#workspace) : null;
    // A sandbox cannot show a repository whose working tree is the user's home folder.
    return scope === null || (currentSandbox() && isWithin(realPath(homedir()), scope.root))
      ? null
      : new SnapshotRepository(home, record.project.folder, scope);
  }

  /** Has `listener` called at the end of each run that changed files. The next snapshot waits for it. */
  afterChanges(listener: () => Promise<void>): void {
    this.#changeListeners.push(listener);
  }

  /** A folder's first snapshot reads every file. This takes it ahead of time, so that no turn has to wait for all of that. */
  prepare(): Promise<void> {
    return this.#enqueue(async (repository) => existsSync(repository.index) || this.#take(repository));
  }

  /** Call it before anything that can write, with the file if that is the only one. Only a run's first call takes a snapshot. */
  start(file?: string): Promise<void> {
    if (!this.#isTracking) void this.#mark("run");
    this.#isTracking = true;
    return this.#enqueue(async ({ root }) => {
      const { folder } = this.#workspace.record;
      // pi expands these two prefixes by itself.
      const isNamed = file !== undefined && !/^(~|file:\/\/)/.test(file);
      const path = isNamed ? relative(realPath(root), realPath(resolve(folder, file))) : null;
      this.#amendOpenSegment(({ written = [], hasCommands }) =>
        path === null
          ? !hasCommands && { hasCommands: true }
          : !written.includes(path) && { written: [...written, path] },
      );
    });
  }

  stop(): Promise<void> {
    if (!this.#isTracking) return this.#last;
    this.#isTracking = false;
    void this.#mark(null);
    return this.#enqueue(async ({ folder }) => {
      for (const listener of this.#hasChanged ? this.#changeListeners : []) await listener();
      this.#hasChanged = false;
      if (this.#unpackedBytes < PACKED_FROM_BYTES) return;
      this.#unpackedBytes = 0;
      void packSnapshots(folder).catch(() => {});
    });
  }

  /** pi has read another message. If it is writing, what it changes from here on belongs to that message. */
  onMessageRead(): void {
    if (this.#isTracking) void this.#mark("run");
  }

  /** Brings the turn log and the record's `ownContent` up to date, whether or not a run is in progress. */
  refresh(): Promise<void> {
    const isCurrent = this.#workspace.record.worktree !== null && this.turns.segments.at(-1)?.after !== null;
    return isCurrent ? this.#last : this.#mark(this.#isTracking ? "run" : null);
  }

  /** Runs a job that can change git's state or run hooks. What it changes is the thread's, and is undone with the last turn. */
  async trackJob<T>(job: () => Promise<T>): Promise<T> {
    // A check can start after the next run has begun to write. If pi's changes counted as the job's, they would be neither
    // shown nor checked.
    await this.#mark(this.#isTracking ? "run" : "job");
    return job().finally(() => this.#mark(this.#isTracking ? "run" : null));
  }

  /** Runs a person's command. If pi writes meanwhile, their changes cannot be told apart, so an undo asks first. */
  async trackOtherWriter<T>(command: () => Promise<T>): Promise<T> {
    this.#otherWriters++;
    this.#otherWritersStarted++;
    await this.#enqueue(async () => this.#amendOpenSegment(() => ({ hasOtherWriter: true })));
    return command().finally(() => this.#otherWriters--);
  }

  /** Returns a function that says whether a person's command has run at any time since this call. */
  watchForOtherWriter(): () => boolean {
    const [isRunning, started] = [this.#otherWriters > 0, this.#otherWritersStarted];
    return () => isRunning || this.#otherWritersStarted !== started;
  }

  /**
   * Runs `change`, which restores files while no run is in progress. The files stay or become the thread's as they would
   * in a run. Outside git, its argument is null.
   */
  edit<T>(change: (folder: EditedFolder | null) => Promise<T>): Promise<T> {
    const result = this.#last.then(async () => {
      const { repository } = this;
      if (!repository) return change(null);
      const at = Date.now();
      const { snapshot: current, state } = await this.#record(repository, "restoration");
      const { folder, worktree } = this.#workspace.record;
      const { ownContent, contentBeforeRun } = ownershipOf(this.#workspace.record);
      const foreign = foreignFiles(ownContent ?? {}, contentBeforeRun ?? {});
      try {
        return await change({ repository, worktree: repositoryOf(this.#workspace), current, state, foreign });
      } finally {
        await keepFolder(repository.root, folder).catch(() => {});
        if (!worktree) await this.#record(repository, null, { at, before: current, hasCommands: true }).catch(() => {});
      }
    });
    this.#last = Promise.allSettled([result]).then(() => {});
    return result;
  }

  /** Call it during `edit`, for the files in which it brings back someone else's changes. */
  disown(paths: readonly string[]): void {
    this.#ownership.disown(paths);
  }

  #mark(next: NextWriter): Promise<void> {
    return this.#enqueue((repository) => this.#record(repository, next));
  }

  #enqueue(work: (repository: SnapshotRepository) => Promise<unknown>): Promise<void> {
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

  get #openSegment(): Segment | undefined {
    return this.turns.segments.find(({ after }) => after === null);
  }

  #amendOpenSegment(patchFor: (open: Segment) => Partial<Segment> | false): void {
    const open = this.#openSegment;
    const patch = open && patchFor(open);
    if (patch)
      this.turns.setSegments(this.turns.segments.map((each) => (each === open ? { ...each, ...patch } : each)));
  }

  async #take(repository: SnapshotRepository): Promise<TakenSnapshot> {
    const taken = await takeSnapshot(repository, repositoryOf(this.#workspace));
    repository.keep(this.#workspace.threadId, taken.snapshot.tree);
    this.#unpackedBytes += taken.addedBytes;
    return taken;
  }

  /** Takes a snapshot, which ends the open segment or else `span`, and begins a segment for the next writer. */
  async #record(repository: SnapshotRepository, next: NextWriter, span?: OpenSpan): Promise<TakenSnapshot> {
    const workspace = this.#workspace;
    const [at, open] = [Date.now(), this.#openSegment];
    const taken = await this.#take(repository);
    const now = taken.snapshot;
    const found = await observeSpan(workspace, this.#ownership, repository, open ?? span, taken, next !== null);
    if (open && !open.isJob && (open.before.tree !== now.tree || open.before.state !== now.state))
      this.#hasChanged = true;
    const segments = this.turns.segments.map((each) =>
      each === open ? { ...each, ...found, after: now, endedAt: at } : each,
    );
    if (next === "run" || next === "job") {
      const entryId = this.session?.lastMessageId() ?? "";
      // A command may still be running when /diff divides its segment.
      const hasCommands = next === "job" || (open?.hasCommands === true && open.entryId === entryId && !open.isJob);
      const written = open?.entryId === entryId ? open.written : undefined;
      const kinds = { ...(next === "job" && { isJob: true }), ...(this.#otherWriters > 0 && { hasOtherWriter: true }) };
      segments.push({ at, entryId, before: now, after: null, hasCommands, written, ...kinds });
    }
    if (open || next === "run" || next === "job") this.turns.setSegments(segments);
    if (next !== null && !workspace.record.worktree) registerWriter(workspace.home, repository, workspace.threadId);
    return taken;
  }
}

/** git removes a folder with its last file, even if that is the folder in which the thread and this process work. */
async function keepFolder(root: string, folder: string): Promise<void> {
  if (existsSync(folder)) return;
  await runProgram("mkdir", root, ["-p", folder]);
  process.chdir(folder);
}
