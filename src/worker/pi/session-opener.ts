/** The driver's SessionOpener, implemented with a thread's session files in the home. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import { sessionFile } from "../../host/home.ts";
import { readRecordOrSetAside, type WorkspaceRecord } from "../../host/workspace-records.ts";
import type { Attachment, ThreadSetup } from "../../protocol/frames.ts";
import { describeError } from "../../protocol/text.ts";
import { HOST_PATH } from "../git/program.ts";
import { isWorktreeComplete, nameWorktree } from "../git/worktree.ts";
import type { AskOwner, Sandbox } from "../sandbox/sandbox.ts";
import { createAsk } from "../session/ask.ts";
import type { Download, PiAdapter, PiListener, SessionOpener, WantedSession } from "../session/pi-adapter.ts";
import { findProject, newRecord, withCurrentSettings, Workspace } from "../session/workspace.ts";
import { download } from "./downloads.ts";
import { copyHistory } from "./history-copies.ts";
import { openSession } from "./open-session.ts";
import type { SessionContext } from "./session-context.ts";
import { openSessionFile } from "./session-file.ts";

const NO_WORKTREE =
  "This thread has no worktree, because the project's folder is not part of a git commit. It works in the project's own folder.";

const RECORD_LOST =
  "This thread's record on the machine was missing or damaged, and was rebuilt. Its history and files are kept. Its spend, cap and approvals are reset, and Commit no longer knows its earlier changes in a shared folder.";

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

  open(session: WantedSession, listener: PiListener, done: (pi: PiAdapter | { cause: string }) => void): void {
    this.#open(session, listener).then(done, (error: unknown) => {
      done({ cause: `pi's session could not be opened: ${describeError(error)}` });
    });
  }

  async #open({ session, knownEntries, base }: WantedSession, listener: PiListener): Promise<PiAdapter> {
    const warn = (cause: string): void => listener({ kind: "info", event: { kind: "warning", cause } });
    const record = this.#recordFor(session, base, warn);
    await this.sandbox?.close();
    const workspace = new Workspace(this.#context.home, this.#threadId, record);
    const ask: AskOwner = (question, signal) =>
      createAsk(listener)(question, {
        signals: [signal, this.session?.agent.signal],
        // Messages wait for as long as it takes to fix a sandbox that cannot start.
        timeoutMs: question.kind.startsWith("sandbox-") ? undefined : record.project.approvalMinutes * 60_000,
      });
    await workspace
      .open({ folders: this.#context, ask, inform: (event) => listener({ kind: "info", event }) })
      .finally(() => (this.sandbox = workspace.sandbox));
    process.env.PATH = workspace.sandbox?.outsidePath ?? HOST_PATH;
    this.#context.enterFolder(workspace.record);
    const { home } = this.#context;
    const path = sessionFile(home, this.#threadId, session);
    const { manager, loss } = openSessionFile(path, home.sessions, workspace.record.folder, knownEntries);
    if (loss !== null) warn(loss);
    workspace.update({ session });
    const live = await openSession(this.#context, workspace, manager, listener);
    this.session = live.session;
    return live;
  }

  /**
   * A session stays in the folder in which it began. If the machine no longer serves that project, the thread moves to
   * another one only after `/clear`.
   */
  #recordFor(session: number, base: string | undefined, warn: (cause: string) => void): WorkspaceRecord {
    const { home, projects } = this.#context;
    const { origin, project: wanted } = this.#setup;
    let record = readRecordOrSetAside(home, this.#threadId);
    const hasWorktree = isWorktreeComplete(nameWorktree(home, this.#threadId));
    const isLost = !record && (hasWorktree || existsSync(sessionFile(home, this.#threadId, session)));
    if (isLost) warn(RECORD_LOST);
    const isServed = projects.some(({ folder }) => folder === record?.project.folder);
    if (!record && origin && !isLost)
      record = copyHistory(home, this.#threadId, projects, this.#setup, origin, session);
    else if (!record || (!isServed && record.session !== session)) {
      const setup = isLost ? { ...this.#setup, worktree: hasWorktree } : this.#setup;
      const fresh = newRecord(home, this.#threadId, findProject(projects, wanted), setup, base);
      if (fresh.isWorktreeUnavailable) warn(NO_WORKTREE);
      // A thread that has a worktree stays in it even then, because the worktree may hold unmerged work.
      record = record?.worktree ? record : fresh.record;
    } else if (base !== undefined && !`/${base}`.endsWith(`/${record.worktree?.base ?? ""}`))
      // The Thread refuses this itself, unless the thread began under another edge.
      throw new Error("base only chooses where a new thread starts, and this one has begun. Send it without base.");
    return withCurrentSettings(record, projects);
  }
}
