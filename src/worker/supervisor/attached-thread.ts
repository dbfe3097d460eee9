/** A thread that the worker is attached to: its ThreadConnection, with a real socket, process and timers. */
import { randomUUID } from "node:crypto";
import type { Log } from "../../host/log.ts";
import { threadFrameSchema } from "../../protocol/frames.ts";
import type { MachineConfig } from "../session/ipc.ts";
import { connectToEdge, type EdgeAddress, type EdgeSocket } from "./edge-socket.ts";
import type { SessionCandidate } from "./eviction.ts";
import type { Launcher } from "./launcher.ts";
import { RunLog } from "./run-log.ts";
import { sessionFilesOf } from "./session-files.ts";
import type { SessionProcess } from "./session-process.ts";
import { ThreadConnection } from "./thread-connection.ts";
import { ThreadStatus } from "./thread-status.ts";
import { transcribe, type TranscriptionSettings } from "./transcribe.ts";

/** Discord allows about five edits in five seconds in one thread, and receipts need some of them. */
const PREVIEW_INTERVAL_MS = 1_500;
/** Each preview is a billed request, so they thin out as the time since the last message grows, up to this interval. */
const PREVIEW_BACKOFF = { share: 1 / 3, longestMs: 8_000 } as const;
/** With many runs at once, all their previews together stay at ten a second, a fifth of what Discord allows a bot. */
const PREVIEW_INTERVAL_PER_RUN_MS = 100;
/** This delay lets the start and the end of a quick tool share one preview. */
const PREVIEW_DELAY_MS = 100;

export interface AttachedThreadOptions {
  readonly edge: EdgeAddress;
  readonly machine: MachineConfig;
  readonly launcher: Launcher;
  readonly log: Log;
  readonly transcription: TranscriptionSettings | undefined;
  readonly threadId: string;
  /** Called when `state` has changed. */
  onStateChange(): void;
  /** Called when `status` may have changed. */
  onStatusChange(): void;
  onRunStarted(): void;
  /** Returns how many of the worker's threads are working. */
  countWorking(): number;
  /** Called when the thread is no longer assigned to this machine, or when it has finished draining. */
  onReleased(): void;
  /** Called when this must be closed, and the thread attached anew. */
  onRestart(): void;
}

export class AttachedThread implements SessionCandidate {
  lastUsed = Date.now();
  state: SessionCandidate["state"] = "recovering";
  since = Date.now();
  process: SessionProcess | null = null;
  /** The folder in which the session works, while it has a run in progress. */
  folderInUse: string | null = null;
  readonly connection: ThreadConnection;
  readonly status = new ThreadStatus();
  readonly #options: AttachedThreadOptions;
  readonly #socket: EdgeSocket;
  /** Withdraws the request for a process. It is set while there is one. */
  #cancelLaunch: (() => void) | null = null;
  #previewTimer: NodeJS.Timeout | undefined;
  #lastPreviewAt = 0;
  /** When a person last sent something or answered a question, and so is likely to be watching. */
  #lastActionAt = 0;
  #isClosed = false;

  constructor(options: AttachedThreadOptions) {
    const { edge, machine, threadId } = (this.#options = options);
    this.connection = new ThreadConnection(randomUUID(), sessionFilesOf(machine.home, threadId), {
      send: (frame) => {
        this.lastUsed = Date.now();
        if (frame.type === "preview") this.#lastPreviewAt = this.lastUsed;
        this.#socket.send(frame);
      },
      reconnect: () => this.#socket.reconnect(),
      restart: () => options.onRestart(),
      schedulePreview: () => (this.#previewTimer ??= this.#schedulePreview(options.countWorking())),
      onStateChange: () => this.#refreshState(),
      transcribe: (file, done) =>
        void transcribe(file, options.transcription, machine.fileOrigins).then(
          (result) => this.#isClosed || done(result),
        ),
    });
    this.#socket = connectToEdge(edge, `/threads/${threadId}/socket`, threadFrameSchema, {
      onFrame: (frame) => {
        if (frame.type === "submit" || frame.type === "decision") this.#onUserAction();
        this.connection.receive(frame);
      },
      onClose: (code) => {
        this.connection.onDisconnected();
        if (this.connection.isDoneAfter(code)) options.onReleased();
      },
      onRefused: (status) => status === 403 && options.onReleased(),
    });
  }

  get canEvict(): boolean {
    return this.connection.canEvict;
  }

  /** Gets a process for the message that is waiting. */
  admit(): void {
    if (this.process) return this.connection.session.readmit();
    const cancel = this.#options.launcher.take((process) => {
      this.#cancelLaunch = null;
      this.#adopt(process);
    });
    if (!this.process) this.#cancelLaunch = cancel;
    this.#refreshState();
  }

  /**
   * Closes the socket before the session, so that the abort of a run in progress is not reported as a stop. The next
   * connection finds in the session file how far that run got.
   */
  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#previewTimer);
    this.#cancelLaunch?.();
    this.#socket.close();
    this.connection.onDisconnected();
    await this.process?.shutDown();
  }

  #adopt(process: SessionProcess): void {
    const { machine, log, threadId } = this.#options;
    const { session } = this.connection;
    this.process = process;
    process.on("report", (report) => {
      if (this.#isClosed) return;
      session.onReport(report);
      for (const { kind } of report.type === "events" ? report.events : []) {
        if (kind === "run-ended") this.folderInUse = null;
        if (kind !== "run-started") continue;
        this.folderInUse = process.folder;
        this.#options.onRunStarted();
      }
    });
    const runLog = new RunLog(log, machine.home, threadId);
    process.on("report", (report) => {
      if (this.#isClosed || report.type !== "events") return;
      for (const event of report.events) {
        runLog.onEvent(event);
        this.status.onEvent(event);
      }
      this.#options.onStatusChange();
    });
    process.on("warning", (cause) => {
      // With no work in progress the Thread would send no Stop, so nobody could end the process.
      if (session.isIdle) process.kill("stopped responding while it was idle, and was ended");
      else session.inform({ kind: "warning", cause });
    });
    void process.ended.then((warning) => {
      runLog.onProcessEnded();
      this.status.onProcessEnded();
      this.process = this.folderInUse = null;
      if (!this.#isClosed) session.onExit(warning);
    });
    session.adopt((assignment) => {
      process.assign(machine, { ...assignment, threadId });
      return process;
    });
  }

  #refreshState(): void {
    const { state: relayState } = this.connection.session;
    if (relayState !== "queued") {
      this.#cancelLaunch?.();
      this.#cancelLaunch = null;
    }
    const state = this.#cancelLaunch ? "starting" : relayState;
    if (state === this.state) return;
    [this.state, this.since] = [state, Date.now()];
    this.#options.onStateChange();
  }

  #onUserAction(): void {
    this.#lastActionAt = Date.now();
    if (!this.#previewTimer) return;
    clearTimeout(this.#previewTimer);
    this.#previewTimer = this.#schedulePreview(this.#options.countWorking());
  }

  #schedulePreview(workingCount: number): NodeJS.Timeout {
    const backoffMs = Math.min(PREVIEW_BACKOFF.longestMs, (Date.now() - this.#lastActionAt) * PREVIEW_BACKOFF.share);
    const intervalMs = Math.max(PREVIEW_INTERVAL_MS, backoffMs, workingCount * PREVIEW_INTERVAL_PER_RUN_MS);
    const delay = Math.max(PREVIEW_DELAY_MS, this.#lastPreviewAt + intervalMs - Date.now());
    return setTimeout(() => {
      this.#previewTimer = undefined;
      this.connection.session.requestPreview();
    }, delay);
  }
}
