/** Runs the worker as a child process, and restarts it whenever it exits. */
import { type ChildProcess, fork } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { BirpcReturn } from "birpc";
import { ALLOCATOR_ENVIRONMENT } from "../host/allocator.ts";
import { settingsFile } from "../host/home.ts";
import type { Log } from "../host/log.ts";
import { entryPoint, PRELOAD } from "../host/package-files.ts";
import { OWN_CREDENTIALS } from "../host/project-env.ts";
import { SetupError } from "../protocol/settings.ts";
import { describeError } from "../protocol/text.ts";
import type { EdgeAddress } from "../worker/supervisor/edge-socket.ts";
import {
  type CliCalls,
  connectCalls,
  type ProjectChange,
  type ProjectChangeOutcome,
  SAVABLE_SETTINGS,
  type SavableSetting,
  type WorkerCalls,
  type WorkerConfig,
  type WorkerInfo,
} from "../worker/supervisor/ipc.ts";
import type { ServedProjects } from "./served-projects.ts";
import { readSettingsFile, saveSettings } from "./settings-file.ts";
import { fileOrigins, KNOWN_KEYS, type Settings } from "./settings.ts";

const ENTRY = entryPoint("worker/main");
/**
 * These flags limit heap growth. With plenty of free memory, V8 would let garbage grow to several times the live heap.
 */
const HEAP_FLAGS = ["--max-semi-space-size=4", "--heap-growing-percent=50"];
const STABLE_AFTER_MS = 10_000;
const KILL_AFTER_MS = 5_000;
const DAY_SECONDS = 86_400;

/**
 * pi's tools inherit the worker's environment, so this removes tiller's secrets, under whatever name they appear, and
 * the variables that `npm run` sets.
 */
export function workerEnvironment(env: NodeJS.ProcessEnv, secrets: readonly (string | undefined)[]): NodeJS.ProcessEnv {
  const isOurs = (name: string): boolean => OWN_CREDENTIALS.includes(name) || /^(npm_|INIT_CWD$)/.test(name);
  const holdsSecret = (value = ""): boolean => secrets.some((secret) => secret && value.includes(secret));
  return Object.fromEntries(Object.entries(env).filter(([name, value]) => !isOurs(name) && !holdsSecret(value)));
}

interface Child {
  readonly process: ChildProcess;
  /** Every call rejects once the process has exited. */
  readonly calls: BirpcReturn<WorkerCalls, CliCalls>;
}

/** For a call that the worker's exit cuts off. The handler of the exit restarts the worker or reports the failure. */
function ignoreExit(): void {}

export class WorkerProcess extends EventEmitter<{ plugin: [message: unknown]; ready: []; exit: [] }> {
  readonly #env: NodeJS.ProcessEnv;
  readonly #log: Log;
  readonly #ready = Promise.withResolvers<WorkerInfo>();
  readonly #fatalError = Promise.withResolvers<SetupError>();
  #child: Child;
  #isConnected = false;
  #config: WorkerConfig | null = null;
  #edge: EdgeAddress | null = null;
  #served: ServedProjects | undefined;
  #state: "starting" | "running" | "stopped" = "starting";
  #quickExits = 0;
  #restartTimer: NodeJS.Timeout | undefined;

  /** The process starts immediately, and then waits for `start` to send its configuration. */
  constructor(env: NodeJS.ProcessEnv, log: Log) {
    super();
    this.#env = env;
    this.#log = log;
    this.#child = this.#spawn();
  }

  get pid(): number | undefined {
    return this.#child.process.pid;
  }

  /** Resolves with the error if the worker fails in a way that a restart cannot fix. */
  get fatalError(): Promise<SetupError> {
    return this.#fatalError.promise;
  }

  /**
   * Resolves when the worker is connected. It starts up while `edge` is still pending. `served` makes the changes that
   * `/project` asks for.
   */
  async start(
    { edge, ...config }: WorkerConfig & { readonly edge: EdgeAddress | Promise<EdgeAddress> },
    served?: ServedProjects,
  ): Promise<WorkerInfo> {
    this.#served = served;
    this.#config = config;
    this.#sendConfig();
    this.#edge = await edge;
    this.#child.calls.setEdge(this.#edge).catch(ignoreExit);
    return Promise.race([this.#ready.promise, this.fatalError.then((error) => Promise.reject(error))]);
  }

  /** Sends a message to the plugin in every session process. The message is dropped if the worker has exited. */
  tellPlugin(message: unknown): void {
    this.#child.calls.tellPlugin(message).catch(ignoreExit);
  }

  /** Waits up to `seconds` for the runs in progress to finish. Messages that arrive meanwhile wait at the edge. */
  async drain(seconds: number): Promise<void> {
    this.#state = "stopped";
    if (!this.#isConnected) return;
    this.#log.info(
      `Stopping. Runs have ${seconds} s to end; Ctrl-C interrupts them, and they resume at the next start.`,
    );
    await Promise.race([this.#child.calls.drain().catch(ignoreExit), sleep(Math.min(seconds, DAY_SECONDS) * 1000)]);
  }

  async stop(): Promise<void> {
    this.#state = "stopped";
    clearTimeout(this.#restartTimer);
    const child = this.#child.process;
    if (child.exitCode !== null || child.signalCode !== null) return;
    const timer = setTimeout(() => child.kill("SIGKILL"), KILL_AFTER_MS);
    child.kill("SIGTERM");
    await once(child, "exit");
    clearTimeout(timer);
  }

  #sendConfig(): void {
    if (this.#config) this.#child.calls.start(this.#config).catch(ignoreExit);
    if (this.#edge) this.#child.calls.setEdge(this.#edge).catch(ignoreExit);
  }

  #spawn(): Child {
    const startedAt = Date.now();
    // The worker gets its own process group, so Ctrl-C reaches only the CLI, which then stops everything in order.
    const child = fork(ENTRY, {
      env: { ...ALLOCATOR_ENVIRONMENT, ...this.#env },
      execArgv: ["--import", PRELOAD, ...HEAP_FLAGS],
      stdio: ["ignore", 2, 2, "ipc"],
      detached: true,
    });
    const calls = connectCalls<WorkerCalls, CliCalls>(child, {
      onReady: (info) => this.#onReady(info),
      onFatalError: (message) => this.#fatalError.resolve(new SetupError(message)),
      onPluginMessage: (message) => void this.emit("plugin", message),
      changeProjects: (change) => this.#changeProjects(change),
      saveSetting: (key, value) => this.#saveSetting(key, value),
    });
    child.on("exit", (code, signal) => {
      calls.$close();
      this.#onExit(signal ?? `exit code ${code}`, Date.now() - startedAt);
    });
    return { process: child, calls };
  }

  #onReady(info: WorkerInfo): void {
    this.#isConnected = true;
    if (this.#state === "starting") this.#state = "running";
    this.#ready.resolve(info);
    this.emit("ready");
  }

  async #changeProjects(change: ProjectChange): Promise<ProjectChangeOutcome> {
    try {
      if (!this.#served || !this.#config) throw new Error("This worker's projects are fixed.");
      this.#served.apply(change);
      const projects = this.#served.current;
      this.#config = { ...this.#config, projects };
      // The worker has the list before the edge does, so that no thread can ask for a project that the worker lacks.
      await this.#child.calls.setProjects(projects).catch(ignoreExit);
      return change.kind === "add" || change.kind === "remove" ? await this.#served.announce() : { kind: "done" };
    } catch (error) {
      return { kind: "refused", cause: describeError(error) };
    }
  }

  #saveSetting(key: SavableSetting, value: string): string | null {
    try {
      if (!this.#config) throw new Error("The worker has not started.");
      const file = settingsFile(this.#config.home);
      // This throws for a file that is not valid, which an edit could damage further.
      readSettingsFile(file, KNOWN_KEYS);
      saveSettings(file, { [SAVABLE_SETTINGS[key]]: value });
      this.#config = { ...this.#config, [key]: value };
      return null;
    } catch (error) {
      return describeError(error);
    }
  }

  #onExit(cause: string, uptimeMs: number): void {
    this.#isConnected = false;
    this.emit("exit");
    if (this.#state === "stopped") return;
    if (this.#state === "starting") {
      return this.#fatalError.resolve(
        new SetupError(`The worker ended while starting (${cause}): fix what it printed above.`),
      );
    }
    this.#quickExits = uptimeMs < STABLE_AFTER_MS ? this.#quickExits + 1 : 0;
    this.#log.warn(`The worker ended (${cause}), and is being restarted.`);
    const delay = this.#quickExits <= 3 ? 0 : Math.min(250 * (this.#quickExits - 3), 30_000);
    this.#restartTimer = setTimeout(() => {
      this.#child = this.#spawn();
      this.#sendConfig();
    }, delay);
  }
}

/** The part of the worker's configuration that the settings decide. `joinCode` is one more secret to hide. */
export function workerConfigOf(settings: Settings, joinCode: string | undefined): Omit<WorkerConfig, "projects"> {
  const { TILLER_TRANSCRIBE_URL: url, TILLER_TRANSCRIBE_KEY: key, TILLER_TRANSCRIBE_MODEL: model } = settings;
  return {
    home: settings.TILLER_HOME,
    projectRoot: settings.TILLER_PROJECT_ROOT,
    logLevel: settings.TILLER_LOG,
    fileOrigins: fileOrigins(settings),
    secrets: [settings.DISCORD_BOT_TOKEN, settings.TILLER_JOIN_CODE, joinCode].filter((secret) => secret !== undefined),
    pool: { maxSessions: settings.TILLER_MAX_SESSIONS },
    preparesWorktrees: settings.TILLER_PREPARE ?? true,
    pullRequestPollMs: settings.TILLER_PR_POLL_SECONDS * 1000,
    transcription: url === undefined ? undefined : { url, key, model },
    tunnel: settings.TILLER_TUNNEL,
    timeZone: settings.TILLER_TIME_ZONE,
  };
}
