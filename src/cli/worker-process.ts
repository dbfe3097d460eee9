/** The worker as a child process, started again whenever it dies. */
import { type ChildProcess, fork } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import type { Log } from "../host/log.ts";
import { SetupError } from "../protocol/settings.ts";
import type { WorkerConfig, WorkerOrder, WorkerReport } from "../worker/supervisor/ipc.ts";
import type { Sighting } from "../worker/pi/probe.ts";
import { IS_RUNNING_FROM_SOURCE, PACKAGE_ROOT } from "./package-files.ts";

const ENTRY = join(PACKAGE_ROOT, IS_RUNNING_FROM_SOURCE ? "src/worker/main.ts" : "dist/worker/main.js");
const PRELOAD = pathToFileURL(join(PACKAGE_ROOT, "scripts/preload.js")).href;
/** On a machine with memory to spare, V8 would let garbage grow to several times what is in use. */
const HEAP_FLAGS = ["--max-semi-space-size=16", "--heap-growing-percent=50"];
const STEADY_AFTER_MS = 10_000;
const KILL_AFTER_MS = 5_000;
const DAY_SECONDS = 86_400;

/** pi's tools inherit the worker's environment. They get neither our secrets, under any name, nor npm's run. */
export function workerEnvironment(env: NodeJS.ProcessEnv, secrets: readonly (string | undefined)[]): NodeJS.ProcessEnv {
  const isOurs = (name: string): boolean => /^(DISCORD_BOT_TOKEN$|TILLER_JOIN_CODE$|npm_|INIT_CWD$)/.test(name);
  const holdsSecret = (value = ""): boolean => secrets.some((secret) => secret && value.includes(secret));
  return Object.fromEntries(Object.entries(env).filter(([name, value]) => !isOurs(name) && !holdsSecret(value)));
}

export class WorkerProcess extends EventEmitter<{ seen: [Sighting]; exit: [] }> {
  readonly #env: NodeJS.ProcessEnv;
  readonly #log: Log;
  readonly #ready = Promise.withResolvers<{ usesFallback: boolean }>();
  readonly #unfit = Promise.withResolvers<SetupError>();
  readonly #drained = Promise.withResolvers<void>();
  #child: ChildProcess;
  #isConnected = false;
  #config: WorkerConfig | null = null;
  #state: "starting" | "running" | "stopped" = "starting";
  #quickDeaths = 0;
  #restart: NodeJS.Timeout | undefined;

  /** The process starts loading pi at once, and waits for `start`. */
  constructor(env: NodeJS.ProcessEnv, log: Log) {
    super();
    this.#env = env;
    this.#log = log;
    this.#child = this.#spawn();
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  /** Resolves if the worker can never go on. */
  get fatalError(): Promise<SetupError> {
    return this.#unfit.promise;
  }

  /** Resolves when the worker is connected. */
  start(config: WorkerConfig): Promise<{ usesFallback: boolean }> {
    this.#config = config;
    this.#configure();
    return Promise.race([this.#ready.promise, this.fatalError.then((error) => Promise.reject(error))]);
  }

  /** A worker that has died meanwhile misses it. */
  order(order: WorkerOrder): void {
    this.#child.send(order, () => {});
  }

  /** Lets what is running end, for at most so long. What is sent meanwhile waits at the edge. */
  async drain(seconds: number): Promise<void> {
    this.#state = "stopped";
    if (!this.#isConnected) return;
    this.#log.info(`Stopping. Runs have ${seconds} s to end; Ctrl-C cuts them off, to go on at the next start.`);
    this.order("drain");
    await Promise.race([this.#drained.promise, pause(Math.min(seconds, DAY_SECONDS) * 1000)]);
  }

  async stop(): Promise<void> {
    this.#state = "stopped";
    clearTimeout(this.#restart);
    const child = this.#child;
    if (child.exitCode !== null || child.signalCode !== null) return;
    const timer = setTimeout(() => child.kill("SIGKILL"), KILL_AFTER_MS);
    child.kill("SIGTERM");
    await once(child, "exit");
    clearTimeout(timer);
  }

  #configure(): void {
    // If it has died meanwhile, its exit is what counts.
    if (this.#config) this.#child.send(this.#config, () => {});
  }

  #spawn(): ChildProcess {
    const startedAt = Date.now();
    // Its own process group: Ctrl-C reaches the CLI alone, which then stops things in order.
    const child = fork(ENTRY, {
      env: this.#env,
      execArgv: ["--import", PRELOAD, ...HEAP_FLAGS],
      stdio: ["ignore", 2, 2, "ipc"],
      detached: true,
    });
    child.on("message", (report: WorkerReport) => {
      if (report.kind === "unfit") return this.#unfit.resolve(new SetupError(report.sentence));
      if (report.kind === "seen") return void this.emit("seen", report.sighting);
      if (report.kind === "drained") return this.#drained.resolve();
      this.#isConnected = true;
      if (this.#state === "starting") this.#state = "running";
      this.#ready.resolve(report);
    });
    child.on("exit", (code, signal) => this.#onExit(signal ?? `exit code ${code}`, Date.now() - startedAt));
    return child;
  }

  #onExit(how: string, livedMs: number): void {
    this.#isConnected = false;
    this.emit("exit");
    if (this.#state === "stopped") return this.#drained.resolve();
    if (this.#state === "starting") {
      return this.#unfit.resolve(
        new SetupError(`The worker ended while starting (${how}): mend what it printed above.`),
      );
    }
    this.#quickDeaths = livedMs < STEADY_AFTER_MS ? this.#quickDeaths + 1 : 0;
    this.#log.warn(`The worker ended (${how}), and is being started again.`);
    const delay = this.#quickDeaths <= 3 ? 0 : Math.min(250 * (this.#quickDeaths - 3), 30_000);
    this.#restart = setTimeout(() => {
      this.#child = this.#spawn();
      this.#configure();
    }, delay);
  }
}
