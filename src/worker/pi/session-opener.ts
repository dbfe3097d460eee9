/** The driver's SessionOpener, implemented with a thread's session files and attachments in the home. */
import { randomUUID } from "node:crypto";
import { createWriteStream, existsSync } from "node:fs";
import { mkdir, readFile, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import { sessionFile } from "../../host/home.ts";
import { readRecordOrSetAside, type WorkspaceRecord } from "../../host/workspace-records.ts";
import type { Attachment, Origin, ThreadSetup } from "../../protocol/frames.ts";
import { describeError, tail } from "../../protocol/text.ts";
import type { NewThread } from "../feature-api/session.ts";
import { HOST_PATH } from "../git/run.ts";
import { isWorktreeComplete, nameWorktree } from "../git/worktree.ts";
import type { AskOwner } from "../sandbox/sandbox.ts";
import { readAttachment } from "../session/attachment-download.ts";
import { createAsk } from "../session/dialogs.ts";
import { describeUnknown } from "../session/ipc.ts";
import type { Download, PiAdapter, PiListener, SessionOpener, WantedSession } from "../session/pi-adapter.ts";
import { RecordStore } from "../workspace/record.ts";
import { findProject, newRecord, withCurrentSettings, Workspace } from "../workspace/workspace.ts";
import { withStoredDistrust } from "../workspace/worktree.ts";
import { openSession } from "./open-session.ts";
import { sdk } from "./sdk.ts";
import type { SessionContext } from "./session-context.ts";
import { openSessionFile, writeCopy } from "./session-file.ts";

const NO_WORKTREE =
  "This thread has no worktree, because the project's folder is not part of a git commit. It works in the project's own folder.";

const RECORD_LOST =
  "This thread's record on the machine was missing or damaged, and was rebuilt. Its history and files are kept. Its spend, cap and approvals are reset, and Commit no longer knows its earlier changes in a shared folder.";

/** A feature has refused the thread's first message. Its cause needs no introduction. */
class PlacementError extends Error {}

export class ThreadSessionOpener implements SessionOpener {
  /** Null until a session has been opened. */
  session: AgentSession | null = null;
  /** It is set as soon as a session begins to open. */
  workspace: Workspace | null = null;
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
      const lead = error instanceof PlacementError ? "" : "pi's session could not be opened: ";
      done({ cause: lead + describeError(error) });
    });
  }

  async #open(message: WantedSession, listener: PiListener): Promise<PiAdapter> {
    const { session, knownEntries } = message;
    const warn = (cause: string): void => listener({ kind: "info", event: { kind: "warning", cause } });
    const record = await this.#recordFor(message, warn);
    await this.workspace?.sandbox?.close();
    const workspace = (this.workspace = new Workspace(this.#context.home, this.#threadId, record));
    const ask: AskOwner = (question, signal) =>
      createAsk(listener)(question, {
        signals: [signal, this.session?.agent.signal],
        // Messages wait for as long as it takes to fix a sandbox that cannot start.
        timeoutMs: question.kind.startsWith("sandbox-") ? undefined : record.project.approvalMinutes * 60_000,
      });
    const { hooks } = this.#context.features;
    await workspace.open({ folders: this.#context, hooks, ask, inform: (event) => listener({ kind: "info", event }) });
    process.env.PATH = workspace.sandbox?.outsidePath ?? HOST_PATH;
    this.#context.enterFolder(workspace.record);
    const { home } = this.#context;
    const path = sessionFile(home, this.#threadId, session);
    const { manager, loss } = openSessionFile(path, home.sessions, workspace.record.folder, knownEntries);
    if (loss !== null) warn(loss);
    workspace.setSession(session);
    const live = await openSession(this.#context, workspace, manager, listener);
    this.session = live.session;
    return live;
  }

  /**
   * A session stays in the folder in which it began. If the machine no longer serves that project, the thread moves to
   * another one only after `/clear`.
   */
  async #recordFor(message: WantedSession, warn: (cause: string) => void): Promise<WorkspaceRecord> {
    const { session, base, from } = message;
    const { home, projects } = this.#context;
    const { origin, project: wanted } = this.#setup;
    let record = readRecordOrSetAside(home, this.#threadId);
    const hasWorktree = isWorktreeComplete(nameWorktree(home, this.#threadId));
    // A thread whose worktree could never be created can still start from something else.
    if (from !== undefined && record?.worktree && record.session === null && session === 0 && !hasWorktree)
      record = null;
    const isLost = !record && (hasWorktree || existsSync(sessionFile(home, this.#threadId, session)));
    if (isLost) warn(RECORD_LOST);
    const isServed = projects.some(({ folder }) => folder === record?.project.folder);
    if (!record && origin && !isLost) record = this.#copyHistory(origin, session);
    else if (!record || (!isServed && record.session !== session)) {
      const setup = isLost ? { ...this.#setup, worktree: hasWorktree } : this.#setup;
      const fresh = newRecord(home, this.#threadId, findProject(projects, wanted), setup, base);
      const placed = isLost || record ? undefined : await this.#place({ message, record: fresh.record, warn });
      if (fresh.isWorktreeUnavailable) warn(NO_WORKTREE);
      // A thread that has a worktree stays in it even then, because the worktree may hold unmerged work.
      record = record?.worktree ? record : (placed ?? fresh.record);
      if (isLost) record = withStoredDistrust({ home, threadId: this.#threadId, record });
    } else if (base !== undefined && !`/${base}`.endsWith(`/${record.worktree?.base ?? ""}`))
      // The Thread refuses this itself, unless the thread began under another edge.
      throw new Error("base only chooses where a new thread starts, and this one has begun. Send it without base.");
    return withCurrentSettings(record, projects);
  }

  async #place(thread: Omit<NewThread, "threadId" | "setup">): Promise<WorkspaceRecord | undefined> {
    const whole = { ...thread, threadId: this.#threadId, setup: this.#setup };
    for (const hook of this.#context.features.hooks) {
      const record = await hook.placeThread?.(this.#context, whole).catch((error: unknown) => {
        throw new PlacementError(describeError(error), { cause: error });
      });
      if (record) return record;
    }
    return undefined;
  }

  /** Writes the thread's first session file and its record, from the history that `origin` names. Returns the record. */
  #copyHistory(origin: Origin, session: number): WorkspaceRecord {
    const [context, threadId] = [this.#context, this.#threadId];
    const [history] = context.features.hooks.flatMap(
      (hook) => hook.findHistory?.(context, threadId, this.#setup, origin) ?? [],
    );
    if (!history) throw new Error(describeUnknown(origin.kind));
    writeCopy(sessionFile(context.home, threadId, session), history.record.folder, history.entries);
    const store = new RecordStore(context.home, threadId, history.record);
    store.setSession(session);
    return store.record;
  }
}

/** The longest name that the usual file systems take. */
const NAME_BYTES = 255;

/** Saves a file that a person attached, for pi to read. */
export async function download(file: Attachment, folder: string, origins: readonly string[]): Promise<Download> {
  const { name } = file;
  const path = join(folder, file.id, safeName(name));
  try {
    if (!existsSync(path)) await save(file, folder, path, origins);
    const mimeType = await sdk.detectSupportedImageMimeTypeFromFile(path);
    return { name, path, image: mimeType ? { type: "image", mimeType, data: await readFile(path, "base64") } : null };
  } catch (error) {
    return { name, problem: describeError(error) };
  }
}

/**
 * A person chose the name, so it loses what could lead out of a folder, be invisible, or mean something to a shell
 * between double quotes.
 */
function safeName(name: string): string {
  let safe = tail(name.replace(/[/\\"$`\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, "_"), NAME_BYTES);
  while (Buffer.byteLength(safe) > NAME_BYTES) safe = tail(safe, safe.length - 1);
  return safe.trim().replace(/^(\.+$|-)/, "_") || "file";
}

async function save(file: Attachment, folder: string, path: string, origins: readonly string[]): Promise<void> {
  await mkdir(folder, { recursive: true });
  const partialFile = join(folder, randomUUID());
  try {
    await pipeline(readAttachment(file, origins), createWriteStream(partialFile));
    await mkdir(dirname(path), { recursive: true });
    await rename(partialFile, path);
  } finally {
    await rm(partialFile, { force: true });
  }
}
