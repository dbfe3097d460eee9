/**
 * What the relay knows of one session process from the commands that it has sent and the reports that it has received.
 * It does no I/O and keeps no timer.
 */
import type { JobTable } from "../../protocol/contract.ts";
import type { Stop, Submit } from "../../protocol/frames.ts";
import type { CloseReason, DriverCommand, DriverPhase } from "../session/ipc.ts";
import type { DriverEvent } from "../session/pi-adapter.ts";

/** What a process can be killed for not answering. */
export type Deadline = "stop" | "close";

export interface ProcessHandle {
  send(command: DriverCommand): void;
  /** Kills the process unless null is set in time. Setting the same deadline again does not extend it. */
  setDeadline(deadline: Deadline | null): void;
  /** Ends a process whose session is closed, and everything that it started. */
  end(): void;
}

export class ProcessLink {
  readonly #handle: ProcessHandle;
  readonly #jobs: JobTable;
  #state: DriverPhase | "background" = "working";
  /** `asked` can still be refused. */
  #closing: "asked" | "closed" | null = null;
  /** The number of the last request that it was sent. */
  #lastRequest = 0;
  /** The last stop that it was sent, until it has answered that. */
  #stop: Stop | null = null;
  /** It has asked to catch up, and gets the answer as soon as no stop is held back from it. */
  #isCatchUpDue = false;
  /** A run has `reached` a usage limit. The Thread then sends a stop, which shows that it has `paused`: the session can close. */
  #limit: "reached" | "paused" | null = null;
  #isFolderRemoved = false;

  constructor(handle: ProcessHandle, jobs: JobTable) {
    this.#handle = handle;
    this.#jobs = jobs;
  }

  get state(): DriverPhase | "background" {
    return this.#state;
  }

  get closing(): "asked" | "closed" | null {
    return this.#closing;
  }

  /** pi has work, or a stop has no answer yet. */
  get isBusy(): boolean {
    return this.#stop !== null || this.#state === "working" || this.#state === "waiting";
  }

  /** The session is idle, and has not been asked to close. */
  get canClose(): boolean {
    return this.#state === "idle" && !this.#closing;
  }

  get isPausedByLimit(): boolean {
    return this.#limit === "paused";
  }

  /** A job has removed the worktree. The next message needs a new session, which creates the worktree again. */
  get isFolderRemoved(): boolean {
    return this.#isFolderRemoved;
  }

  /** For a command that changes nothing here. */
  send(command: Extract<DriverCommand, { type: "decision" | "preview" }>): void {
    this.#handle.send(command);
  }

  forward(request: Submit | Stop): void {
    if (request.type === "stop") this.#stop = request;
    this.#lastRequest = request.requestNumber;
    this.#state = "working";
    this.#handle.send(request);
  }

  readmit(): void {
    this.#state = "working";
  }

  askToClose(reason: CloseReason): void {
    this.#closing = "asked";
    this.#handle.send({ type: "close", reason });
  }

  onCloseRefused(hasBackground: boolean): void {
    if (this.#closing === "asked") this.#closing = null;
    if (hasBackground) this.#state = "background";
  }

  end(): void {
    this.#closing = "closed";
    this.#handle.end();
  }

  /** The phase is out of date if the process had not yet received the last request. */
  onPhase(phase: DriverPhase, lastRequest: number): void {
    if (lastRequest === this.#lastRequest) this.#state = phase;
  }

  /** Returns the stop that the event answers, if it answers the last one. */
  onEvent(event: DriverEvent): Stop | null {
    if (event.kind === "run-started") this.#limit = null;
    if (event.kind === "handled" && this.#jobs.get(event.output?.name ?? "")?.removesFolder)
      this.#isFolderRemoved = true;
    if (event.kind === "run-ended" && event.outcome.kind === "failed" && event.outcome.reason === "usage-limit")
      this.#limit = "reached";
    const stop = this.#stop;
    if (event.kind !== "stopped" || event.requestNumber !== stop?.requestNumber) return null;
    this.#stop = null;
    this.#limit &&= "paused";
    return stop;
  }

  onCatchUpDue(): void {
    this.#isCatchUpDue = true;
  }

  /** Call this only while no stop is held back from the process. */
  answerCatchUp(): void {
    if (!this.#isCatchUpDue) return;
    this.#isCatchUpDue = false;
    this.#handle.send({ type: "caught-up" });
  }

  /**
   * A process that does not answer a stop in time is killed, even if that stop is among the `heldStops`. A recall is the
   * exception: it only applies the edit of a message, and the person does not want the run to end for that.
   */
  updateDeadline(heldStops: readonly Stop[]): void {
    const mustStop = [this.#stop, ...heldStops].some((stop) => stop !== null && stop.mode !== "recall");
    const deadline = mustStop ? "stop" : this.#closing && "close";
    this.#handle.setDeadline(this.#closing === "closed" ? null : deadline);
  }
}
