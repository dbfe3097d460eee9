/** A thread's session files, and the sessions that are opened on them. */
import { readFileSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { SessionManager } from "@earendil-works/pi-coding-agent";
import { sessionFile } from "../../host/home.ts";
import { type Attachment, type ThreadSetup } from "../../protocol/frames.ts";
import { describeError } from "../../protocol/text.ts";
import { download } from "./downloads.ts";
import type { Machine } from "../machine.ts";
import type { Download, Pi, PiSignal, Replay, Sessions } from "../port.ts";
import { newRecord, projectFor, Workspace } from "../session/workspace.ts";
import { adopt } from "./copies.ts";
import { replayOf } from "./recorded-events.ts";
import { openSession } from "./open-session.ts";
import { readRecord } from "../../host/workspace-records.ts";
import { renumber } from "../renumber.ts";
import { START_POSITION, type Position } from "../../protocol/events.ts";

const NO_WORKTREE =
  "This thread has no worktree, because the project is not on a git branch with a commit. It works in the project's own folder.";

export class ThreadSessions implements Sessions {
  readonly #machine: Machine;
  readonly #threadId: string;
  #setup: ThreadSetup = { title: "", project: null, worktree: null, origin: null };
  #workspace: Workspace | null = null;
  #isShortOfAWorktree = false;
  /** A replay is usually followed by an opening, which need not parse the file again unless it has grown. */
  #parsed: { readonly path: string; readonly size: number; readonly file: SessionManager } | null = null;

  constructor(machine: Machine, threadId: string) {
    this.#machine = machine;
    this.#threadId = threadId;
  }

  setUp(setup: ThreadSetup): void {
    this.#setup = setup;
  }

  forget(): void {
    this.#setup = { ...this.#setup, origin: null };
    if (this.#workspace?.record.session !== null) this.#workspace?.update({ session: null });
  }

  replay(session: number, after: Position | null): Replay {
    try {
      if (after === null) renumber(this.#machine.home, this.#threadId, session);
      const path = sessionFile(this.#machine.home, this.#threadId, session);
      const file = this.#read(path, this.#workspaceFor(session));
      this.#parsed = { path, size: sizeOf(path), file };
      return replayOf(file.getEntries(), after);
    } catch {
      // Opening will fail in the same way, and tell each message why.
      return { facts: [], at: after ?? START_POSITION, finished: false };
    }
  }

  download(files: readonly Attachment[], done: (downloads: Download[]) => void): void {
    const { home, fileOrigins } = this.#machine;
    void Promise.all(files.map((file) => download(file, join(home.files, this.#threadId), fileOrigins))).then(done);
  }

  open(session: number, listen: (signal: PiSignal) => void, done: (pi: Pi | { cause: string }) => void): void {
    this.#open(session, listen).then(done, (error: unknown) => {
      done({ cause: `pi's session could not be opened: ${describeError(error)}` });
    });
  }

  async #open(session: number, listen: (signal: PiSignal) => void): Promise<Pi> {
    const workspace = this.#workspaceFor(session);
    await workspace.prepareFolder();
    const path = sessionFile(this.#machine.home, this.#threadId, session);
    const parsed = this.#parsed;
    const isCurrent =
      parsed?.path === path && parsed.size === sizeOf(path) && parsed.file.getCwd() === workspace.record.folder;
    const file = isCurrent ? parsed.file : this.#read(path, workspace);
    this.#parsed = null;
    workspace.update({ session });
    if (this.#isShortOfAWorktree) listen({ kind: "news", news: { kind: "warning", cause: NO_WORKTREE } });
    this.#isShortOfAWorktree = false;
    return openSession(this.#machine, workspace, file, listen);
  }

  /** A session stays in the folder that it began in. Only after `/clear` can a thread leave one that is no longer served. */
  #workspaceFor(session: number): Workspace {
    const { home, projects } = this.#machine;
    const { origin, project: wanted } = this.#setup;
    let record = this.#workspace?.record ?? readRecord(home, this.#threadId);
    const served = projects.find(({ folder }) => folder === record?.project.folder);
    if (!record && origin) record = adopt(home, this.#threadId, projects, this.#setup, origin, session);
    else if (record && served) record = { ...record, project: served };
    else if (!record || record.session !== session) {
      const fresh = newRecord(home, this.#threadId, projectFor(projects, wanted), this.#setup);
      this.#isShortOfAWorktree = fresh.isShortOfAWorktree;
      // A worktree may hold work, and keeps its thread.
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
      // A crash tore the header, so the file holds nothing else.
      if (readFileSync(path, "utf8").includes("\n")) throw error;
      renameSync(path, `${path}.torn`);
      return open();
    }
  }
}

function sizeOf(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}
