/**
 * The supervisor's end of the channel to a thread's session process. It decides when a request is passed on, held or
 * answered here, and when the session closes. It does no I/O and keeps no timer.
 */
import type { Job, JobTable } from "../../protocol/contract.ts";
import type { Decision } from "../../protocol/dialogs.ts";
import type { InfoEvent } from "../../protocol/events.ts";
import type { Stop, Submit, ThreadSetup, Welcome } from "../../protocol/frames.ts";
import type { CloseReason, DriverPhase, DriverReport, ThreadAssignment } from "../session/ipc.ts";
import type { DriverEvent, DriverOutput, FullActivity, JobOutput } from "../session/pi-adapter.ts";
import { type ProcessHandle, ProcessLink } from "./process-link.ts";
import { RequestQueue } from "./request-queue.ts";
import { SessionProgress, type StoredProgress } from "./session-progress.ts";

export interface SessionFiles extends StoredProgress {
  /** Records that the thread was cleared, so that it has no current session. */
  clear(): void;
  /** The job's output, if a feature can tell that from the thread's files alone. */
  answerJob(job: Job): JobOutput | undefined;
}

interface RelayOutput extends DriverOutput {
  preview(activity: FullActivity): void;
  previewSideTask(id: string, output: string): void;
  /** The process has died, and requests that the Thread has already sent must not be carried out. */
  onCrash(): void;
  /** Calls `done` when every request that has reached the machine has been passed to `request`. */
  catchUp(done: () => void): void;
}

/**
 * - `cold`: there is no process, and nothing needs one.
 * - `recovering`: the session file is being replayed.
 * - `queued`: a message is waiting for a process, or for room to run in the one that it has.
 * - `background`: the session is idle, but processes that it started are running.
 * - `closing`: the process was asked to close its session, or is being ended.
 */
export type SessionState = "cold" | "recovering" | "queued" | DriverPhase | "background" | "closing";

/** What the machine lacks to start a session. */
export type Shortage = "sessions" | "disk" | "login";

export class SessionRelay {
  readonly #files: SessionFiles;
  readonly #jobs: JobTable;
  readonly #output: RelayOutput;
  readonly #requests = new RequestQueue();
  readonly #progress: SessionProgress;
  #process: ProcessLink | null = null;
  #setup: ThreadSetup = { title: "", project: null, worktree: null, origin: null };
  #lastDialog = 0;
  #hasModel = true;
  #isHandedOff = false;
  #shortage: Shortage | null = null;

  constructor(files: SessionFiles, jobs: JobTable, output: RelayOutput) {
    this.#files = files;
    this.#jobs = jobs;
    this.#output = output;
    this.#progress = new SessionProgress(files, output, () => {
      if (this.#isHandedOff) output.emit({ kind: "handoff", active: true });
      this.#advance();
    });
  }

  get state(): SessionState {
    if (this.#process) return this.#process.closing ? "closing" : this.#awaitsRoom ? "queued" : this.#process.state;
    if (this.#progress.isRecovering) return "recovering";
    return this.#requests.next && !this.#isHandedOff ? "queued" : "cold";
  }

  /** A session that only has background processes does not count as running, so its next message needs admission. */
  get #awaitsRoom(): boolean {
    const requests = this.#requests;
    return this.#process?.state === "background" && requests.next !== undefined && requests.stops.length === 0;
  }

  /** The next request is a message for the model, and pi has none. A job does not wait for a login. */
  get awaitsLogin(): boolean {
    const { next } = this.#requests;
    return !this.#hasModel && next?.type === "submit" && !next.job;
  }

  /** No request is unanswered, and pi is doing nothing. */
  get isIdle(): boolean {
    return !this.#requests.next && !this.#process?.isBusy;
  }

  get lastRequest(): number {
    return this.#requests.lastRequest;
  }

  /** Must be called before any request. */
  start(welcome: Welcome): void {
    this.#setup = welcome.setup;
    this.#progress.start(welcome);
  }

  request(request: Submit | Stop): void {
    if (!this.#requests.accept(request)) return;
    const done = request.type === "submit" && this.#progress.findDone(request);
    if (done) this.#output.emit({ kind: "handled", id: done.id, isRepeat: done.wasRead });
    else this.#requests.hold(request);
    this.#advance();
  }

  /** While pi has no model, a message that needs one is held. */
  setHasModel(hasModel: boolean): void {
    if (hasModel === this.#hasModel) return;
    this.#hasModel = hasModel;
    this.#advance();
  }

  /** A null withdraws the dialog. */
  decide(dialog: number, decision: Decision | null): void {
    this.#process?.send({ type: "decision", dialog, decision });
  }

  requestPreview(): void {
    this.#process?.send({ type: "preview" });
  }

  /** Tells the Thread something that only the supervisor knows. */
  inform(event: InfoEvent): void {
    this.#output.emit(event);
    this.#output.flush();
  }

  /** Tells the Thread that its message waits because the machine has no room for another session. */
  markAtCapacity(shortage: Shortage = "sessions"): void {
    if (this.state === "queued") this.#setShortage(shortage);
    this.#advance();
  }

  /** Call this only in the state `queued`. `connect` assigns a process to the thread. */
  adopt(connect: (assignment: Omit<ThreadAssignment, "threadId">) => ProcessHandle): void {
    this.#process = new ProcessLink(connect({ setup: this.#setup, lastDialog: this.#lastDialog }), this.#jobs);
    this.#advance();
  }

  /** Like `adopt`, for a thread that still has its process. */
  readmit(): void {
    this.#process?.readmit();
    this.#advance();
  }

  /** Asks the process to close its session. It refuses if it is busy by then. */
  close(reason: CloseReason): void {
    if (!this.#process || this.#process.closing) return;
    this.#process.askToClose(reason);
    this.#advance();
  }

  /**
   * Returns whether the session now belongs to pi's terminal. If not, the caller must ask again later. Messages are
   * held from then until `endHandoff`.
   */
  requestHandoff(): boolean {
    if (this.#isHandedOff || !this.isIdle) return this.#isHandedOff;
    if (this.#process) this.close("handoff");
    else this.#setHandedOff(true);
    return this.#isHandedOff;
  }

  endHandoff(): void {
    if (this.#isHandedOff) this.#setHandedOff(false);
  }

  onReport(report: DriverReport): void {
    const process = this.#process;
    if (!process) return;
    switch (report.type) {
      case "activity-changed":
        return this.#output.onActivity();
      case "catch-up":
        return this.#output.catchUp(() => {
          process.onCatchUpDue();
          this.#advance();
        });
      case "preview":
        for (const { id, output } of report.sideTasks) this.#output.previewSideTask(id, output);
        return report.activity ? this.#output.preview(report.activity) : undefined;
      case "events":
        process.onPhase(report.phase, report.lastRequest);
        for (const event of report.events) this.#onEvent(process, event);
        break;
      case "close-refused":
        process.onCloseRefused(report.hasBackground);
        break;
      case "closed":
        process.end();
    }
    this.#advance();
  }

  /** Call this when the process and all that it started have ended. `warning` tells the thread why. */
  onExit(warning: string): void {
    const process = this.#process;
    this.#process = null;
    if (process?.closing === "closed") return this.#advance();
    this.#output.emit({ kind: "warning", cause: warning });
    this.#output.onCrash();
    this.#requests.reset();
    this.#progress.recover();
  }

  #onEvent(process: ProcessLink, event: DriverEvent): void {
    this.#progress.onEvent(event);
    if (event.kind === "asked") this.#lastDialog = event.dialog;
    const stop = process.onEvent(event);
    if (stop?.mode !== "clear") return this.#output.emit(event);
    // `/clear` is answered only when the process has ended, and with it every timer and background process.
    this.#requests.holdFirst(stop);
    process.end();
  }

  /** Does whatever the current state allows. It runs after every request and every report. */
  #advance(): void {
    const process = this.#process;
    if (process?.canClose && process.isFolderRemoved) return this.close("cleaned-up");
    // A job can open a session without a login. That session is closed, so that the next message waits for a login too.
    if (process?.canClose && this.awaitsLogin) return this.close("idle");
    if (!process) this.#answerWithoutProcess();
    else if (!process.closing && !this.#awaitsRoom)
      for (const request of this.#requests.takeAll()) {
        if (request.type === "submit") this.#progress.onSubmitted(request);
        process.forward(request);
      }
    if (this.#requests.stops.length === 0) process?.answerCatchUp();
    if (process?.canClose && process.isPausedByLimit) return this.close("idle");
    process?.updateDeadline(this.#requests.stops);
    if (this.state !== "queued") this.#setShortage(null);
    this.#output.flush();
  }

  /** With no process, pi has none of the held messages, so a stop is answered at once. Some jobs need no process either. */
  #answerWithoutProcess(): void {
    for (const { mode, requestNumber } of this.#requests.takeStops()) {
      if (mode === "clear") {
        this.#setup = { ...this.#setup, origin: null };
        this.#files.clear();
      }
      this.#output.emit({ kind: "stopped", requestNumber, kept: [] });
    }
    const { next } = this.#requests;
    const output = next?.type === "submit" && next.job && this.#files.answerJob(next.job);
    if (!output) return;
    this.#requests.removeNext();
    this.#output.emit({ kind: "handled", id: next.id, output });
  }

  #setHandedOff(active: boolean): void {
    this.#isHandedOff = active;
    if (!this.#progress.isRecovering) this.#output.emit({ kind: "handoff", active });
    this.#advance();
  }

  #setShortage(shortage: Shortage | null): void {
    if (shortage === this.#shortage) return;
    this.#shortage = shortage;
    this.#output.emit({
      kind: "at-capacity",
      active: shortage !== null,
      ...(shortage === "disk" && { isDiskFull: true }),
      ...(shortage === "login" && { needsLogin: true }),
    });
  }
}
