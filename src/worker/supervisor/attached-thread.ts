/** A thread that the worker is attached to: its ThreadConnection, with a real socket, process and timers. */
import { randomUUID } from "node:crypto";
import type { Log } from "../../host/log.ts";
import { threadFrameSchema } from "../../protocol/frames.ts";
import type { MachineConfig } from "../session/ipc.ts";
import { connectToEdge, type EdgeAddress, type EdgeSocket } from "./edge-socket.ts";
import type { SessionCandidate } from "./eviction.ts";
import type { Launcher } from "./launcher.ts";
import { fetchSchedules } from "./pi-schedules.ts";
import { PreviewTimer } from "./preview-timer.ts";
import { RunLog } from "./run-log.ts";
import { sessionFilesOf } from "./session-files.ts";
import type { SessionProcess } from "./session-process.ts";
import { ThreadConnection } from "./thread-connection.ts";
import { ThreadStatus } from "./thread-status.ts";
import { transcribe, type TranscriptionSettings } from "./transcribe.ts";

/** After a sleep, the network can take a few seconds to come back. */
const RECONNECT_TIME_MS = 10_000;

export interface AttachedThreadOptions {
  readonly edge: EdgeAddress;
  readonly machine: MachineConfig;
  readonly launcher: Launcher;
  readonly log: Log;
  readonly transcription: TranscriptionSettings | undefined;
  readonly threadId: string;
  /** Called when `state` or `isAbandoned` has changed. */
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
  /** An unattended run has ended, and nobody has written since. The session is closed, and its worktree removed if it can be. */
  isAbandoned = false;
  readonly connection: ThreadConnection;
  readonly status = new ThreadStatus();
  /** Resolves if the edge says that this machine has no such thread, as after its deletion. */
  readonly unassigned = Promise.withResolvers<true>();
  readonly #options: AttachedThreadOptions;
  readonly #socket: EdgeSocket;
  readonly #previewTimer: PreviewTimer;
  /** Withdraws the request for a process. It is set while there is one. */
  #cancelLaunch: (() => void) | null = null;
  #isClosed = false;

  constructor(options: AttachedThreadOptions) {
    const { edge, machine, threadId } = (this.#options = options);
    this.#previewTimer = new PreviewTimer(
      () => options.countWorking(),
      () => this.connection.session.requestPreview(),
    );
    this.connection = new ThreadConnection(randomUUID(), sessionFilesOf(machine.home, threadId), {
      send: (frame) => {
        this.lastUsed = Date.now();
        if (frame.type === "preview") this.#previewTimer.sentAt = this.lastUsed;
        this.#socket.send(frame);
      },
      reconnect: () => this.#socket.reconnect(),
      receiveWaitingFrames: (done) => this.#socket.receiveWaitingFrames(() => this.#isClosed || done()),
      afterReconnectTime: (done) => void setTimeout(done, RECONNECT_TIME_MS).unref(),
      restart: () => options.onRestart(),
      schedulePreview: () => this.#previewTimer.schedule(),
      onStateChange: () => this.#refreshState(),
      transcribe: (file, done) =>
        void transcribe(file, options.transcription, machine.fileOrigins).then(
          (result) => this.#isClosed || done(result),
        ),
    });
    this.#socket = connectToEdge(edge, `/threads/${threadId}/socket`, threadFrameSchema, {
      onFrame: (frame) => {
        if (frame.type === "submit" || frame.type === "decision") this.#previewTimer.onUserAction();
        if (frame.type === "submit") this.isAbandoned = false;
        this.connection.receive(frame);
      },
      onClose: (code) => {
        this.connection.onDisconnected();
        if (this.connection.isDoneAfter(code)) options.onReleased();
      },
      onRefused: (status) => {
        if (status !== 403) return;
        this.unassigned.resolve(true);
        options.onReleased();
      },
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
    this.#previewTimer.cancel();
    this.#cancelLaunch?.();
    this.#socket.close();
    this.connection.onDisconnected();
    await this.process?.shutDown();
  }

  #adopt(process: SessionProcess): void {
    const { machine, log, threadId } = this.#options;
    const { session } = this.connection;
    this.process = process;
    process.listSchedules = () => fetchSchedules(this.#options.edge, threadId);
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
    process.on("unattended-ended", () => {
      this.isAbandoned = session.isIdle;
      this.#options.onStateChange();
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
}
