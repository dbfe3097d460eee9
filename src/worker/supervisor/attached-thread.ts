/** A thread that the worker is attached to: its ThreadConnection, with a real socket, process and timers. */
import { randomUUID } from "node:crypto";
import { threadFrameSchema } from "../../protocol/frames.ts";
import type { Supervisor, SupervisorFeatures } from "../feature-api/supervisor.ts";
import { serveCalls } from "../session/ipc.ts";
import { connectToEdge, type EdgeSocket } from "./edge-socket.ts";
import type { SessionCandidate } from "./eviction.ts";
import { serveRequest } from "./features.ts";
import type { Launcher } from "./launcher.ts";
import { sessionFilesOf } from "./session-files.ts";
import type { SessionProcess } from "./session-process.ts";
import { RunLog, ThreadStatus } from "./status.ts";
import { ThreadConnection } from "./thread-connection.ts";

/** After a sleep, the network can take a few seconds to come back. */
const RECONNECT_TIME_MS = 10_000;

interface AttachedThreadOptions {
  readonly supervisor: Supervisor;
  readonly features: SupervisorFeatures;
  readonly launcher: Launcher;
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
    const { supervisor, features, threadId } = (this.#options = options);
    const { edge, machine } = supervisor;
    this.#previewTimer = new PreviewTimer(
      () => options.countWorking(),
      () => this.connection.session.requestPreview(),
    );
    this.connection = new ThreadConnection(randomUUID(), sessionFilesOf(machine.home, threadId, features), features, {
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
      serve: (request, done) =>
        void serveRequest(request, features, supervisor, threadId).then((events) => this.#isClosed || done(events)),
    });
    this.#socket = connectToEdge(edge, `/threads/${threadId}/socket`, threadFrameSchema, {
      onFrame: (frame) => {
        if (frame.type === "submit" || frame.type === "decision") this.#previewTimer.onUserAction();
        if (frame.type === "submit") this.isAbandoned = false;
        this.connection.receive(frame);
        if (frame.type === "submit") this.#socket.ping();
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
    const { supervisor, features, threadId } = this.#options;
    const { machine, log } = supervisor;
    const { session } = this.connection;
    this.process = process;
    process.callFeature = serveCalls(features.hooks.map((hook) => hook.calls?.(supervisor, threadId)));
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

/** Discord allows about five edits in five seconds in one thread, and receipts need some of them. */
const PREVIEW_INTERVAL_MS = 1_500;
/** Each preview is a billed request, so they thin out as the time since the last message grows, up to this interval. */
const PREVIEW_BACKOFF = { share: 1 / 3, longestMs: 8_000 } as const;
/** With many runs at once, all their previews together stay at ten a second, a fifth of what Discord allows a bot. */
const PREVIEW_INTERVAL_PER_RUN_MS = 100;
/** This delay lets the start and the end of a quick tool share one preview. */
const PREVIEW_DELAY_MS = 100;

/** Decides when a thread's next preview is sent. */
class PreviewTimer {
  /** When the last preview was sent. */
  sentAt = 0;
  readonly #countWorking: () => number;
  readonly #onDue: () => void;
  #timer: NodeJS.Timeout | undefined;
  #lastActionAt = 0;

  /** `countWorking` returns how many of the worker's threads are working. */
  constructor(countWorking: () => number, onDue: () => void) {
    this.#countWorking = countWorking;
    this.#onDue = onDue;
  }

  schedule(): void {
    if (this.#timer) return;
    const backoffMs = Math.min(PREVIEW_BACKOFF.longestMs, (Date.now() - this.#lastActionAt) * PREVIEW_BACKOFF.share);
    const intervalMs = Math.max(PREVIEW_INTERVAL_MS, backoffMs, this.#countWorking() * PREVIEW_INTERVAL_PER_RUN_MS);
    const onDue = (): void => {
      this.#timer = undefined;
      this.#onDue();
    };
    this.#timer = setTimeout(onDue, Math.max(PREVIEW_DELAY_MS, this.sentAt + intervalMs - Date.now()));
  }

  /** A person has sent something or answered a question, and so is likely to be watching. */
  onUserAction(): void {
    this.#lastActionAt = Date.now();
    if (!this.#timer) return;
    this.cancel();
    this.schedule();
  }

  cancel(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }
}
