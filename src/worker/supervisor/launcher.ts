/** Starts session processes a few at a time, and keeps a spare one that has already loaded pi. */
import { randomBytes } from "node:crypto";
import { availableParallelism } from "node:os";
import { type ProcessOptions, SessionProcess } from "./session-process.ts";

/** Loading pi keeps a core busy. If many load at once, all of them are late, and they miss pi's file locks. */
const CONCURRENT_STARTS = Math.min(4, availableParallelism());
/** The next spare is started after this long, so that it does not slow down the session that took the last one. */
const SPARE_DELAY_MS = 400;

export class Launcher {
  /** The name of each process's family starts with this. */
  readonly workerId = randomBytes(6).toString("hex");
  readonly #options: ProcessOptions;
  readonly #all = new Set<SessionProcess>();
  readonly #waiting = new Set<(process: SessionProcess) => void>();
  readonly #spares = new Set<SessionProcess>();
  #loadingCount = 0;
  #startedCount = 0;
  #spareTimer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(options: ProcessOptions) {
    this.#options = options;
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  get processes(): ReadonlySet<SessionProcess> {
    return this.#all;
  }

  /**
   * Calls `use` with a process that has loaded, in the order of the requests. If loading failed, the process has ended,
   * and `ended` has the cause. Returns a function that withdraws the request.
   */
  take(use: (process: SessionProcess) => void): () => void {
    this.#waiting.add(use);
    this.#advance(0);
    return () => this.#waiting.delete(use);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#spareTimer);
    await Promise.all([...this.#all].map((process) => process.shutDown()));
  }

  #advance(sparesWanted: number): void {
    for (const spare of this.#spares) {
      const [use] = this.#waiting;
      if (!use) break;
      this.#spares.delete(spare);
      this.#waiting.delete(use);
      this.#spareTimer ??= setTimeout(() => {
        this.#spareTimer = undefined;
        this.#advance(1);
      }, SPARE_DELAY_MS);
      use(spare);
    }
    const spares = this.#spareTimer ? 0 : sparesWanted;
    const wanted = Math.min(CONCURRENT_STARTS, this.#waiting.size + spares - this.#spares.size);
    while (!this.#isClosed && this.#loadingCount < wanted) void this.#start();
  }

  async #start(): Promise<void> {
    const process = new SessionProcess(`${this.workerId}-${++this.#startedCount}`, this.#options);
    this.#loadingCount++;
    this.#all.add(process);
    void process.ended.then(() => {
      this.#all.delete(process);
      this.#spares.delete(process);
    });
    const hasLoaded = await process.loaded;
    this.#loadingCount--;
    // A process that failed to load is only of use to tell a thread why. Starting a spare again would fail in a loop.
    if (this.#waiting.size > 0 || (hasLoaded && this.#spares.size === 0)) this.#spares.add(process);
    else process.end();
    this.#advance(hasLoaded ? 1 : 0);
  }
}
