/** The driver's SessionOpener, implemented with a thread's session files in the home. */
import { readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import type { AgentSession, SessionManager } from "@earendil-works/pi-coding-agent";
import { sessionFile } from "../../host/home.ts";
import { readRecord, type WorkspaceRecord } from "../../host/workspace-records.ts";
import type { Attachment, ThreadSetup } from "../../protocol/frames.ts";
import { describeError } from "../../protocol/text.ts";
import { confineGit } from "../git/confinement.ts";
import { type Sandbox, sandboxFor } from "../sandbox/sandbox.ts";
import { createAsk } from "../session/ask.ts";
import type { Download, PiAdapter, PiListener, SessionOpener } from "../session/pi-adapter.ts";
import { findProject, newRecord, withCurrentSettings, Workspace } from "../session/workspace.ts";
import { download } from "./downloads.ts";
import { copyHistory } from "./history-copies.ts";
import { openSession } from "./open-session.ts";
import type { SessionContext } from "./session-context.ts";
import { sdk } from "./sdk.ts";

const NO_WORKTREE =
  "This thread has no worktree, because the project is not on a git branch with a commit. It works in the project's own folder.";

export class ThreadSessionOpener implements SessionOpener {
  /** Null until a session has been opened. */
  session: AgentSession | null = null;
  sandbox: Sandbox | null = null;
  readonly #context: SessionContext;
  readonly #threadId: string;
  readonly #setup: ThreadSetup;

  constructor(context: SessionContext, threadId: string, setup: ThreadSetup) {
    this.#context = context;
    this.#threadId = threadId;
    this.#setup = setup;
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
    const warn = (cause: string): void => listener({ kind: "info", event: { kind: "warning", cause } });
    const record = this.#recordFor(session, warn);
    await this.sandbox?.close();
    const timeoutMs = record.project.approvalMinutes * 60_000;
    this.sandbox = sandboxFor(this.#context, this.#threadId, record, (host) =>
      createAsk(listener)({ kind: "host", host }, { signals: [this.session?.agent.signal], timeoutMs }),
    );
    if (this.sandbox) this.sandbox.onWarning = warn;
    confineGit(this.sandbox);
    const workspace = new Workspace(this.#context.home, this.#threadId, record, this.sandbox);
    await workspace.prepareFolder();
    this.#context.enterFolder(workspace.record.folder);
    const file = this.#read(sessionFile(this.#context.home, this.#threadId, session), workspace);
    workspace.update({ session });
    const live = await openSession(this.#context, workspace, file, listener);
    this.session = live.session;
    if (live.session.model) this.#context.reportModelApi(live.session.model.api);
    return live;
  }

  /**
   * A session stays in the folder in which it began. If the machine no longer serves that project, the thread moves to
   * another one only after `/clear`.
   */
  #recordFor(session: number, warn: (cause: string) => void): WorkspaceRecord {
    const { home, projects } = this.#context;
    const { origin, project: wanted } = this.#setup;
    let record = readRecord(home, this.#threadId);
    const isServed = projects.some(({ folder }) => folder === record?.project.folder);
    if (!record && origin) record = copyHistory(home, this.#threadId, projects, this.#setup, origin, session);
    else if (!record || (!isServed && record.session !== session)) {
      const fresh = newRecord(home, this.#threadId, findProject(projects, wanted), this.#setup);
      if (fresh.isWorktreeUnavailable) warn(NO_WORKTREE);
      // A thread that has a worktree stays in it even then, because the worktree may hold unmerged work.
      record = record?.worktree ? record : fresh.record;
    }
    return withCurrentSettings(record, projects);
  }

  #read(path: string, { home, record }: Workspace): SessionManager {
    const open = (): SessionManager => sdk.SessionManager.open(path, home.sessions, record.folder);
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
