/** Keeps the status file in the home up to date. */
import type { Home } from "../../host/home.ts";
import { type WorkerStatus, writeWorkerStatus } from "../../host/worker-status.ts";

/** The changes within this time share one write. */
const DELAY_MS = 50;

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
