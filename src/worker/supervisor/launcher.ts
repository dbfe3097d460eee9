/** Starts session processes a few at a time, keeps a spare one that has already loaded pi, and leaves none behind. */
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { availableParallelism } from "node:os";
import type { Home } from "../../host/home.ts";
import { entryPoint, PRELOAD } from "../../host/package-files.ts";
import { SetupError } from "../../protocol/settings.ts";
import type { MachineConfig, SessionCalls } from "../session/ipc.ts";
import { type ProcessOptions, SessionProcess } from "./session-process.ts";

/** Loading pi keeps a core busy. If many load at once, all of them are late, and they miss pi's file locks. */
const CONCURRENT_STARTS = Math.min(4, availableParallelism());
/** The next spare is started after this long, so that it does not slow down the session that took the last one. */
const SPARE_DELAY_MS = 1_000;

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

const TIMEOUT_MS = 30_000;
const LOAD_ATTEMPTS = 3;

/**
 * Runs one call in a disposable process, for work that needs pi and the user's extensions but belongs to no session. If
 * `signal` is given, it replaces the default time limit.
 */
export async function callHelper<T>(
  launcher: Launcher,
  machine: MachineConfig,
  call: (calls: SessionCalls) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  const helper = await takeLoaded(launcher);
  const limit = signal ?? AbortSignal.timeout(TIMEOUT_MS);
  const kill = (): void => helper.kill("did not answer in time");
  limit.addEventListener("abort", kill);
  try {
    limit.throwIfAborted();
    helper.assign(machine, null);
    return await call(helper.calls);
  } finally {
    limit.removeEventListener("abort", kill);
    helper.end();
  }
}

/** One process can be killed while it loads, as when memory is short. That must not keep the worker from starting. */
async function takeLoaded(launcher: Launcher): Promise<SessionProcess> {
  for (let attempt = 1; ; attempt++) {
    const helper = await new Promise<SessionProcess>((resolve) => launcher.take(resolve));
    if (await helper.loaded) return helper;
    if (attempt === LOAD_ATTEMPTS)
      throw new SetupError(`pi could not be loaded: install pi-tiller again. ${await helper.ended}`);
  }
}

/**
 * Makes sure that no session process, and nothing that one started, outlives the supervisor, even after `kill -9`. A
 * frozen session process cannot notice that the supervisor has gone. So a shell waits for its input to close, which the
 * system does when the supervisor ends, and then runs reaper-main.ts.
 */
export function startReaper({ families, placeholders }: Home, workerId: string): void {
  const script = [process.execPath, "--import", PRELOAD, entryPoint("worker/reaper-main")];
  const command = [...script, families, placeholders, workerId];
  spawn("/bin/sh", ["-c", 'read -r _; exec "$@"', "sh", ...command], {
    stdio: ["pipe", "ignore", "ignore"],
    cwd: "/",
    detached: true,
  });
}
