/** The driver's SessionStore, implemented with a thread's session files in the home. */
import { readFileSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { SessionManager } from "@earendil-works/pi-coding-agent";
import { sessionFile } from "../../host/home.ts";
import { readRecord } from "../../host/workspace-records.ts";
import { type Position, START_POSITION } from "../../protocol/events.ts";
import type { Attachment, ThreadSetup } from "../../protocol/frames.ts";
import { describeError } from "../../protocol/text.ts";
import type { Download, PiAdapter, PiListener, Replay, SessionStore } from "../session/pi-adapter.ts";
import { renumberSessions } from "../session/renumber.ts";
import { findProject, newRecord, Workspace } from "../session/workspace.ts";
import { download } from "./downloads.ts";
import { copyHistory } from "./history-copies.ts";
import { openSession } from "./open-session.ts";
import { replayOf } from "./recorded-events.ts";
import type { WorkerContext } from "./worker-context.ts";

const NO_WORKTREE =
  "This thread has no worktree, because the project is not on a git branch with a commit. It works in the project's own folder.";

export class ThreadSessionStore implements SessionStore {
  readonly #context: WorkerContext;
  readonly #threadId: string;
  #setup: ThreadSetup = { title: "", project: null, worktree: null, origin: null };
  #workspace: Workspace | null = null;
  #isWorktreeUnavailable = false;
  /** `replay` is usually followed by `open`, which reuses the parsed file unless its size has changed. */
  #parsed: { readonly path: string; readonly size: number; readonly file: SessionManager } | null = null;

  constructor(context: WorkerContext, threadId: string) {
    this.#context = context;
    this.#threadId = threadId;
  }

  configure(setup: ThreadSetup): void {
    this.#setup = setup;
  }

  clear(): void {
    this.#setup = { ...this.#setup, origin: null };
    if (this.#workspace?.record.session !== null) this.#workspace?.update({ session: null });
  }

  replay(session: number, after: Position | null): Replay {
    try {
      if (after === null) renumberSessions(this.#context.home, this.#threadId, session);
      const path = sessionFile(this.#context.home, this.#threadId, session);
      const file = this.#read(path, this.#workspaceFor(session));
      this.#parsed = { path, size: sizeOf(path), file };
      return replayOf(file.getEntries(), after);
    } catch {
      // `open` will fail in the same way, and each waiting message then fails with the cause.
      return { events: [], at: after ?? START_POSITION, finished: false };
    }
  }

  download(files: readonly Attachment[], done: (downloads: Download[]) => void): void {
    const { home, fileOrigins } = this.#context;
    void Promise.all(files.map((file) => download(file, join(home.files, this.#threadId), fileOrigins))).then(done);
  }

  open(session: number, listener: PiListener, done: (pi: PiAdapter | { cause: string }) => void): void {
    this.#open(session, listener).then(done, (error: unknown) => {
      done({ cause: `pi's session could not be opened: ${describeError(error)}` });
    });
  }

  async #open(session: number, listener: PiListener): Promise<PiAdapter> {
    const workspace = this.#workspaceFor(session);
    await workspace.prepareFolder();
    const path = sessionFile(this.#context.home, this.#threadId, session);
    const parsed = this.#parsed;
    const isCurrent =
      parsed?.path === path && parsed.size === sizeOf(path) && parsed.file.getCwd() === workspace.record.folder;
    const file = isCurrent ? parsed.file : this.#read(path, workspace);
    this.#parsed = null;
    workspace.update({ session });
    if (this.#isWorktreeUnavailable) listener({ kind: "info", event: { kind: "warning", cause: NO_WORKTREE } });
    this.#isWorktreeUnavailable = false;
    return openSession(this.#context, workspace, file, listener);
  }

  /**
   * A session stays in the folder in which it began. If the machine no longer serves that project, the thread moves to
   * another one only after `/clear`.
   */
  #workspaceFor(session: number): Workspace {
    const { home, projects } = this.#context;
    const { origin, project: wanted } = this.#setup;
    let record = this.#workspace?.record ?? readRecord(home, this.#threadId);
    const served = projects.find(({ folder }) => folder === record?.project.folder);
    if (!record && origin) record = copyHistory(home, this.#threadId, projects, this.#setup, origin, session);
    else if (record && served) record = { ...record, project: served };
    else if (!record || record.session !== session) {
      const fresh = newRecord(home, this.#threadId, findProject(projects, wanted), this.#setup);
      this.#isWorktreeUnavailable = fresh.isWorktreeUnavailable;
      // A thread that has a worktree stays in it even then, because the worktree may hold unmerged work.
      record = record?.worktree ? record : fresh.record;
    }
    this.#workspace = new Workspace(home, this.#threadId, record);
    return this.#workspace;
  }

  #read(path: string, { home, record }: Workspace): SessionManager {
    const open = (): SessionManager => SessionManager.open(path, home.sessions, record.folder);
    try {
      return open();
    } catch (error) {
      // A file without a newline holds only a header that a crash cut short, so nothing is lost by starting a new one.
      if (readFileSync(path, "utf8").includes("\n")) throw error;
      renameSync(path, `${path}.torn`);
      return open();
    }
  }
}

function sizeOf(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}
