/**
 * The supervisor's end of the channel to a thread's session process. It passes the Thread's requests on, holds them
 * while there is no process, and recovers from the process's death. It does no I/O and keeps no timer.
 */
import type { Decision } from "../../protocol/dialogs.ts";
import {
  IDS_REMEMBERED,
  type Checkpoint,
  type DoneMessage,
  type InfoEvent,
  type Position,
  START_POSITION,
} from "../../protocol/events.ts";
import type { Stop, Submit, ThreadSetup, Welcome } from "../../protocol/frames.ts";
import type { FullActivity } from "../session/activity.ts";
import type { DriverEvent, DriverOutput } from "../session/driver-events.ts";
import type { CloseReason, DriverCommand, DriverPhase, DriverReport, ThreadAssignment } from "../session/ipc.ts";
import type { Journal } from "./journal.ts";
import type { Replay } from "./replay.ts";

export interface SessionFiles {
  readonly journal: Journal;
  replay(session: number, after: Position | null, done: (replay: Replay) => void): void;
  /** Records that the thread was cleared, so that it has no current session. */
  clear(): void;
  /** The thread's branch, if it had a worktree that has been removed. */
  findRemovedBranch(): string | undefined;
}

/** What a process can be killed for not answering. */
export type Deadline = "stop" | "close";

export interface ProcessHandle {
  send(command: DriverCommand): void;
  /** Kills the process unless null is set in time. Setting the same deadline again does not extend it. */
  setDeadline(deadline: Deadline | null): void;
  /** Ends a process whose session is closed, and everything that it started. */
  end(): void;
}

export interface RelayOutput extends DriverOutput {
  preview(activity: FullActivity): void;
  previewTask(id: string, output: string): void;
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

interface AttachedProcess {
  readonly handle: ProcessHandle;
  state: DriverPhase | "background";
  /** `asked` can still be refused. */
  closing: "asked" | "closed" | null;
  /** The number of the last request that it was sent. */
  lastRequest: number;
  /** The last stop that it was sent, until it has answered that. */
  stop: Stop | null;
  /** It has asked to catch up, and gets the answer as soon as no stop is held back from it. */
  isCatchUpDue?: boolean;
  /** After a usage limit, the session is closed as soon as the Thread has `paused`, which its stop shows. */
  limit: "reached" | "paused" | null;
  /** Its worktree was removed. The next message needs a new session, which creates the worktree again. */
  isCleanedUp?: boolean;
}

export class SessionRelay {
  readonly #files: SessionFiles;
  readonly #output: RelayOutput;
  #process: AttachedProcess | null = null;
  /** The requests that no process has been sent, in order. */
  #held: (Submit | Stop)[] = [];
  #setup: ThreadSetup = { title: "", project: null, worktree: null, origin: null };
  #session = 0;
  /** How much of the session file has been reported. */
  #position = START_POSITION;
  #lastRequest = 0;
  #lastDialog = 0;
  #hasModel = true;
  #isRecovering = true;
  #isHandedOff = false;
  #shortage: Shortage | null = null;
  /** The messages that pi has read or handled. It never gets one of them again, whatever the Thread has forgotten. */
  readonly #done = new Map<string, DoneMessage>();

  constructor(files: SessionFiles, output: RelayOutput) {
    this.#files = files;
    this.#output = output;
  }

  get state(): SessionState {
    if (this.#process) return this.#process.closing ? "closing" : this.#awaitsRoom ? "queued" : this.#process.state;
    if (this.#isRecovering) return "recovering";
    return this.#held.length > 0 && !this.#isHandedOff ? "queued" : "cold";
  }

  /** A session that only has background processes does not count as running, so its next message needs admission. */
  get #awaitsRoom(): boolean {
    const isSubmit = ({ type }: Submit | Stop): boolean => type === "submit";
    return this.#process?.state === "background" && this.#held.length > 0 && this.#held.every(isSubmit);
  }

  /** The next request is a message for the model, and pi has none. A job does not wait for a login. */
  get awaitsLogin(): boolean {
    const [next] = this.#held;
    return !this.#hasModel && next?.type === "submit" && !next.job;
  }

  /** No request is unanswered, and pi is doing nothing. */
  get isIdle(): boolean {
    return (
      this.#held.length === 0 && !this.#process?.stop && !["working", "waiting"].includes(this.#process?.state ?? "")
    );
  }

  get lastRequest(): number {
    return this.#lastRequest;
  }

  /**
   * Must be called before any request. A Thread with no stream has never had a worker. Anything in the session file was
   * then shown through another edge, and is not reported again.
   */
  start({ setup, stream, eventAt, ...known }: Welcome): void {
    const { checkpoint, done } = this.#files.journal.read();
    const forgotten = stream !== null && checkpoint && checkpoint.at > eventAt ? checkpoint : null;
    const { session, position } = forgotten ?? known;
    for (const message of done) this.#done.set(message.id, message);
    this.#setup = setup;
    this.#session = session;
    this.#recover(stream === null ? null : position, forgotten);
  }

  request(request: Submit | Stop): void {
    if (!this.#acceptRequestNumber(request.requestNumber)) return;
    const done = request.type === "submit" && this.#findDone(request);
    if (done) this.#output.emit({ kind: "handled", id: done.id, isRepeat: done.wasRead });
    else this.#held.push(request);
    this.#advance();
  }

  /** After a crash, the Thread knows that a command may have run, and the driver decides whether it is repeated. */
  #findDone({ id, isRetry }: Submit): DoneMessage | undefined {
    const done = this.#done.get(id);
    return isRetry && !done?.wasRead ? undefined : done;
  }

  #markDone(message: DoneMessage): void {
    this.#done.set(message.id, message);
    this.#files.journal.append(message);
  }

  /** While pi has no model, a message that needs one is held. */
  setHasModel(hasModel: boolean): void {
    if (hasModel === this.#hasModel) return;
    this.#hasModel = hasModel;
    this.#advance();
  }

  /** A null withdraws the dialog. */
  decide(dialog: number, decision: Decision | null): void {
    this.#process?.handle.send({ type: "decision", dialog, decision });
  }

  requestPreview(): void {
    this.#process?.handle.send({ type: "preview" });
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
    const handle = connect({ setup: this.#setup, lastDialog: this.#lastDialog });
    this.#process = { handle, state: "working", closing: null, lastRequest: 0, stop: null, limit: null };
    this.#advance();
  }

  /** Like `adopt`, for a thread that still has its process. */
  readmit(): void {
    if (this.#process) this.#process.state = "working";
    this.#advance();
  }

  /** Asks the process to close its session. It refuses if it is busy by then. */
  close(reason: CloseReason): void {
    if (!this.#process || this.#process.closing) return;
    this.#process.closing = "asked";
    this.#process.handle.send({ type: "close", reason });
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
          process.isCatchUpDue = true;
          this.#advance();
        });
      case "preview":
        for (const { id, output } of report.tasks) this.#output.previewTask(id, output);
        return report.activity ? this.#output.preview(report.activity) : undefined;
      case "events":
        if (report.lastRequest === process.lastRequest) process.state = report.phase;
        for (const event of report.events) this.#onEvent(process, event);
        break;
      case "close-refused":
        if (process.closing === "asked") process.closing = null;
        if (report.hasBackground) process.state = "background";
        break;
      case "closed":
        this.#end(process);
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
    // The Thread takes back all that it had submitted, and sends its pending stop again under the same number.
    this.#held = [];
    this.#lastRequest = 0;
    this.#recover(this.#position);
  }

  /** The session file is the truth about what pi read and answered before its process ended. */
  #recover(after: Position | null, forgotten: Checkpoint | null = null): void {
    this.#isRecovering = true;
    this.#output.flush();
    this.#files.replay(this.#session, after, ({ events, at, finished, readIds }) => {
      for (const id of readIds) this.#done.set(id, { id, wasRead: true });
      if (forgotten)
        this.#output.emit({
          kind: "rewound",
          checkpoint: forgotten,
          done: [...this.#done.values()].slice(-IDS_REMEMBERED),
        });
      for (const event of events) if (event.kind === "read") this.#markDone({ id: event.id, wasRead: true });
      for (const event of events) this.#output.emit(event);
      this.#output.emit({ kind: "recovered", at, finished });
      if (this.#isHandedOff) this.#output.emit({ kind: "handoff", active: true });
      this.#position = at;
      this.#isRecovering = false;
      this.#advance();
    });
  }

  #onEvent(process: AttachedProcess, event: DriverEvent): void {
    // An answer comes whole, however many pieces it is later split into.
    if ("at" in event) this.#position = event.kind === "answer" ? [event.at[0], Number.MAX_SAFE_INTEGER] : event.at;
    if (event.kind === "run-started") process.limit = null;
    if (event.kind === "handled" && event.output?.name === "clean-up") process.isCleanedUp = true;
    if (event.kind === "asked") this.#lastDialog = event.dialog;
    if (event.kind === "run-ended" && event.outcome.kind === "failed" && event.outcome.reason === "usage-limit")
      process.limit = "reached";
    if (event.kind === "read" || event.kind === "handled")
      this.#markDone({ id: event.id, wasRead: event.kind === "read" });
    const { stop } = process;
    if (event.kind !== "stopped" || event.requestNumber !== stop?.requestNumber) return this.#output.emit(event);
    process.stop = null;
    process.limit &&= "paused";
    if (stop.mode !== "clear") return this.#output.emit(event);
    // `/clear` is answered only when the process has ended, and with it every timer and background process.
    this.#held.unshift(stop);
    this.#end(process);
  }

  #end(process: AttachedProcess): void {
    process.closing = "closed";
    process.handle.end();
  }

  /** Does whatever the current state allows. It runs after every request and every report. */
  #advance(): void {
    const process = this.#process;
    if (process?.isCleanedUp && process.state === "idle" && !process.closing) return this.close("cleaned-up");
    // A session that was opened for a job gives way, so that the message waits as it does where there is no process.
    if (process?.state === "idle" && !process.closing && this.awaitsLogin) return this.close("idle");
    if (!process) this.#answerWithoutProcess();
    else if (!process.closing && !this.#awaitsRoom)
      for (const request of this.#held.splice(0)) this.#forward(process, request);
    if (process?.isCatchUpDue && !this.#held.some(({ type }) => type === "stop")) {
      process.isCatchUpDue = false;
      process.handle.send({ type: "caught-up" });
    }
    if (process?.state === "idle" && process.limit === "paused" && !process.closing) return this.close("idle");
    process?.handle.setDeadline(this.#deadlineOf(process));
    if (this.state !== "queued") this.#setShortage(null);
    this.#output.flush();
  }

  #forward(process: AttachedProcess, request: Submit | Stop): void {
    if (request.type === "stop") process.stop = request;
    else if (request.session !== this.#session) [this.#session, this.#position] = [request.session, START_POSITION];
    process.lastRequest = request.requestNumber;
    process.state = "working";
    process.handle.send(request);
  }

  /** A recall, which only applies an edit, is never worth a kill. */
  #deadlineOf({ stop, closing }: AttachedProcess): Deadline | null {
    if (closing === "closed") return null;
    if ([stop, ...this.#held].some((request) => request?.type === "stop" && request.mode !== "recall")) return "stop";
    return closing ? "close" : null;
  }

  /** A session would create the worktree again, only for Clean up to remove it. */
  #answerWithoutProcess(): void {
    this.#answerStops();
    const [next] = this.#held;
    if (next?.type !== "submit" || next.job?.kind !== "clean-up") return;
    const branch = this.#files.findRemovedBranch();
    if (branch === undefined) return;
    this.#held.shift();
    const output = { name: "clean-up", result: { branch, wasGone: true }, upload: null } as const;
    this.#output.emit({ kind: "handled", id: next.id, output });
  }

  /** With no process, pi has none of the held messages, so a stop is answered at once. */
  #answerStops(): void {
    const answered = this.#held.splice(0, this.#held.findLastIndex(({ type }) => type === "stop") + 1);
    for (const request of answered) {
      if (request.type !== "stop") continue;
      if (request.mode === "clear") {
        this.#setup = { ...this.#setup, origin: null };
        this.#files.clear();
      }
      this.#output.emit({ kind: "stopped", requestNumber: request.requestNumber, kept: [] });
    }
  }

  /** Returns false for a request that was seen before. The Thread sends unanswered requests again after a reconnect. */
  #acceptRequestNumber(requestNumber: number): boolean {
    if (requestNumber <= this.#lastRequest) return false;
    this.#lastRequest = requestNumber;
    return true;
  }

  #setHandedOff(active: boolean): void {
    this.#isHandedOff = active;
    if (!this.#isRecovering) this.#output.emit({ kind: "handoff", active });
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
