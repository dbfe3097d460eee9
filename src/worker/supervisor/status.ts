/** What the worker tells the people at its machine: the status file that `tiller status` reads, and the log of runs. */
import type { Home } from "../../host/home.ts";
import type { Log } from "../../host/log.ts";
import { type ThreadState, type WorkerStatus, writeWorkerStatus } from "../../host/worker-status.ts";
import { readRecord } from "../../host/workspace-records.ts";
import type { WorkerEvent } from "../../protocol/events.ts";
import type { DriverEvent } from "../session/pi-adapter.ts";
import type { SessionCandidate } from "./eviction.ts";

/** The changes within this time share one write. */
const DELAY_MS = 50;

/** Keeps the status file in the home up to date. */
export class StatusFile {
  readonly #home: Home;
  readonly #read: () => WorkerStatus;
  #written = "";
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(home: Home, read: () => WorkerStatus) {
    this.#home = home;
    this.#read = read;
  }

  /** Call this whenever the status may have changed. */
  refresh(): void {
    if (!this.#isClosed) this.#timer ??= setTimeout(() => this.flush(), DELAY_MS);
  }

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const status = this.#read();
    if (this.#isClosed || JSON.stringify(status) === this.#written) return;
    try {
      writeWorkerStatus(this.#home, status);
      this.#written = JSON.stringify(status);
    } catch {
      // The disk may be full. The next change tries again.
    }
  }

  /** Call this before the sessions are closed, so that the file says which of them were cut off. */
  close(): void {
    this.flush();
    this.#isClosed = true;
  }
}

/** Follows a thread's events for what `tiller status` shows beyond the state of its process. */
export class ThreadStatus {
  readonly #openDialogs = new Set<number>();
  #hasFailed = false;

  onEvent(event: DriverEvent): void {
    if (event.kind === "asked") this.#openDialogs.add(event.dialog);
    if (event.kind === "closed") this.#openDialogs.delete(event.dialog);
    if (event.kind === "run-ended") this.#hasFailed = event.outcome.kind === "failed";
  }

  onProcessEnded(): void {
    this.#openDialogs.clear();
  }

  stateFor(session: SessionCandidate["state"]): ThreadState {
    if (this.#openDialogs.size > 0) return "asking";
    switch (session) {
      case "starting":
      case "working":
        return "working";
      case "queued":
      case "waiting":
        return session;
      case "background":
        return this.#hasFailed ? "failed" : "background";
      default:
        return this.#hasFailed ? "failed" : "idle";
    }
  }
}

/** Logs the start and the end of each run. A line never has a message's text, nor an error's, which may quote it. */
export class RunLog {
  readonly #log: Log;
  readonly #home: Home;
  readonly #threadId: string;
  #run: { readonly log: Log; readonly startedAt: number } | null = null;

  constructor(log: Log, home: Home, threadId: string) {
    this.#log = log;
    this.#home = home;
    this.#threadId = threadId;
  }

  onEvent(event: WorkerEvent): void {
    if (event.kind === "run-ended") this.#end(event.outcome.kind);
    if (event.kind !== "run-started") return;
    this.#run = { log: this.#log.child({ thread: this.#threadId, project: this.#project() }), startedAt: Date.now() };
    this.#run.log.info("A task started.");
  }

  onProcessEnded(): void {
    this.#end("interrupted");
  }

  #end(outcome: string): void {
    this.#run?.log.info({ outcome, seconds: Math.round((Date.now() - this.#run.startedAt) / 1000) }, "A task ended.");
    this.#run = null;
  }

  #project(): string | undefined {
    try {
      return readRecord(this.#home, this.#threadId)?.project.name;
    } catch {
      // The session reports a damaged record when it next opens.
      return undefined;
    }
  }
}
