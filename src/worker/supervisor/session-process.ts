/** One session process, as the supervisor sees it: its channel, the deadlines that it must meet, and how it ended. */
import { type ChildProcess, fork } from "node:child_process";
import { EventEmitter } from "node:events";
import { readFileSync, writeFile } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { type BirpcReturn, createBirpc } from "birpc";
import { ALLOCATOR_ENVIRONMENT } from "../../host/allocator.ts";
import type { Log } from "../../host/log.ts";
import { entryPoint, PRELOAD } from "../../host/package-files.ts";
import { familyEnvironment, killFamily } from "../../host/processes.ts";
import { describeSize } from "../../protocol/text.ts";
import { acquireRepositoryLock } from "../git/repository-lock.ts";
import { registerValues } from "../secrets/known.ts";
import { findSecrets, redact } from "../secrets/redact.ts";
import { registerSecretFiles } from "../secrets/sources.ts";
import {
  type DriverReport,
  type FeatureCall,
  type MachineConfig,
  serveCalls,
  type SessionCalls,
  type SessionMessage,
  type SupervisorCalls,
  type SupervisorMessage,
  type ThreadAssignment,
} from "../session/ipc.ts";
import type { PoolLimits } from "./eviction.ts";
import type { Deadline, ProcessHandle } from "./process-link.ts";

const DEADLINES: Readonly<Record<Deadline | "load" | "shutdown", readonly [ms: number, cause: string]>> = {
  load: [60_000, "took too long to start, and was ended"],
  stop: [1_500, "did not stop when it was asked to, and was ended"],
  close: [10_000, "did not close its session when it was asked to, and was ended"],
  shutdown: [2_000, "was ended with the worker"],
};

/**
 * V8 would optimize the HTTP parser's WebAssembly at a session's second request, which takes 15 MB or more. With this
 * budget, it does that only after some hundred requests, and still optimizes WebAssembly that does heavy work. The heap
 * may grow a little more than `--optimize-for-size` allows, which saves a full collection while a long session opens.
 */
const MEMORY_FLAGS = ["--optimize-for-size", "--heap-growing-percent=60", "--wasm-tiering-budget=2000000000"];

/** A call to a thread's session process fails with this error if the process ends before it answers. */
export class SessionEndedError extends Error {}

export interface ProcessOptions {
  readonly log: Log;
  readonly limits: PoolLimits;
  /** The folder that holds a folder for each process's family. */
  readonly familiesFolder: string;
  /** Called when a process has ended with all that it started. */
  onEnded(): void;
  onPluginMessage(message: unknown): void;
  /** The latest message for the plugin, which each process gets when it is assigned. */
  readonly pluginMessage: () => unknown;
}

export class SessionProcess
  extends EventEmitter<{
    report: [report: DriverReport];
    warning: [cause: string];
    "unattended-ended": [];
  }>
  implements ProcessHandle
{
  /** Resolves to false if the process ended before it had loaded pi. */
  readonly loaded: Promise<boolean>;
  /** Resolves when the process and all that it started have ended, with a sentence that says why. */
  readonly ended: Promise<string>;
  readonly calls: BirpcReturn<SessionCalls, SupervisorCalls>;
  /** pi's working directory, once the session is being opened. */
  folder: string | null = null;
  /** Serves the calls of the features in the process. The thread that adopts the process sets it. */
  callFeature: FeatureCall = serveCalls([]);
  readonly #options: ProcessOptions;
  readonly #child: ChildProcess;
  readonly #familyFolder: string;
  readonly #hasLoaded = Promise.withResolvers<boolean>();
  readonly #repositoryLocks = new Map<string, Promise<() => void>>();
  #onCallData = (_data: unknown): void => {};
  #isForThread = false;
  #secretFiles: readonly string[] = [];
  #watchdog: Watchdog | null = null;
  #deadline: { readonly kind: keyof typeof DEADLINES; readonly timer: NodeJS.Timeout } | null = null;
  /** The first cause that becomes known is the one that is reported. */
  #cause: string | null = null;
  #killed: Promise<string[]> | null = null;

  constructor(family: string, options: ProcessOptions) {
    super();
    this.#options = options;
    this.#familyFolder = join(options.familiesFolder, family);
    this.loaded = this.#hasLoaded.promise;
    const heapMib = Math.floor((0.7 * options.limits.memoryBytes) / 2 ** 20);
    const child = (this.#child = fork(entryPoint("worker/session-main"), {
      env: { ...ALLOCATOR_ENVIRONMENT, ...process.env, ...familyEnvironment(family) },
      execArgv: ["--import", PRELOAD, ...MEMORY_FLAGS, `--max-old-space-size=${heapMib}`],
      stdio: ["ignore", "pipe", "pipe", "ipc"],
      serialization: "advanced",
      detached: true,
    }));
    child.on("message", (message: SessionMessage) => this.#onMessage(message));
    for (const input of [child.stdout, child.stderr])
      if (input) createInterface({ input }).on("line", (line) => this.#onOutput(line));
    this.calls = createBirpc<SessionCalls, SupervisorCalls>(this.#supervisorCalls(), {
      post: (data: unknown) => this.send({ type: "call", data }),
      on: (listener) => void (this.#onCallData = listener),
      timeout: -1,
    });
    this.setDeadline("load");
    this.ended = this.#awaitEnd();
  }

  /** With no thread, the process is a helper. */
  assign(machine: MachineConfig, thread: ThreadAssignment | null): void {
    const { limits, pluginMessage } = this.#options;
    this.#isForThread = thread !== null;
    this.#secretFiles = [...machine.secretFiles, join(machine.agentDir, "settings.json")];
    this.send({ type: "assign", machine, thread, familyFolder: this.#familyFolder });
    if (pluginMessage() !== undefined) this.send({ type: "plugin", message: pluginMessage() });
    if (this.#child.pid === undefined || this.#killed) return;
    this.#watchdog = new Watchdog(this.#child.pid, limits, {
      ping: () => this.send({ type: "ping" }),
      warn: (cause) => this.emit("warning", cause),
      kill: (cause) => this.kill(cause),
    });
  }

  /** The message is dropped if the process has ended. */
  send(message: SupervisorMessage): void {
    if (this.#child.connected) this.#child.send(message, () => {});
  }

  setDeadline(kind: keyof typeof DEADLINES | null): void {
    if (kind === (this.#deadline?.kind ?? null)) return;
    clearTimeout(this.#deadline?.timer);
    const [ms = 0, cause] = kind ? DEADLINES[kind] : [];
    const limitMs = Math.min(ms, this.#options.limits.hangMs);
    this.#deadline = kind && cause ? { kind, timer: setTimeout(() => this.kill(cause), limitMs) } : null;
  }

  end(): void {
    this.kill("was ended");
  }

  /** Lets the extensions' shutdown handlers run, and then ends the process. */
  async shutDown(): Promise<void> {
    if (!this.#watchdog) this.end();
    this.send({ type: "shut-down" });
    this.setDeadline("shutdown");
    await this.ended;
  }

  /** `cause` completes "This thread's pi process ". */
  kill(cause: string): void {
    this.#cause ??= cause;
    void this.#killFamily();
  }

  #killFamily(): Promise<string[]> {
    const isAlive = (): boolean => this.#child.exitCode === null && this.#child.signalCode === null;
    return (this.#killed ??= killFamily(this.#familyFolder, isAlive() ? this.#child.pid : undefined).finally(() =>
      this.#child.kill("SIGKILL"),
    ));
  }

  async #awaitEnd(): Promise<string> {
    const child = this.#child;
    // "close" comes after the last message, but only when no descendant holds the process's output open.
    const closed = new Promise((resolve) => child.once("close", resolve));
    const exit = await new Promise<string>((resolve) => {
      child.on("error", ({ message }) => resolve(`could not be started (${message})`));
      child.on("exit", (code, signal) => resolve(describeExit(code, signal)));
    });
    const others = await this.#killFamily();
    const timer = setTimeout(() => child.stdio.forEach((stream) => stream?.destroy()), 200);
    await closed;
    clearTimeout(timer);
    this.#watchdog?.stop();
    this.#options.onEnded();
    this.setDeadline(null);
    for (const lock of this.#repositoryLocks.values()) void lock.then((release) => release());
    const sentence = `${this.#isForThread ? "This thread's" : "A"} pi process ${this.#cause ?? exit}.`;
    this.calls.$close(this.#isForThread ? new SessionEndedError(sentence) : new Error(sentence));
    this.#hasLoaded.resolve(false);
    return others.length > 0 ? `${sentence} These ended with it: ${others.join("; ")}` : sentence;
  }

  #onMessage(message: SessionMessage): void {
    // The process may be about to print a login that pi has renewed since the files were last read.
    if (message.type !== "pong") registerSecretFiles(this.#secretFiles);
    switch (message.type) {
      case "loaded":
        this.setDeadline(null);
        return this.#hasLoaded.resolve(true);
      case "pong":
        return this.#watchdog?.onPong();
      case "secrets":
        return registerValues(message.values, "project");
      case "folder":
        this.folder = message.folder;
        return;
      case "unattended-ended":
        return void this.emit("unattended-ended");
      case "crashed":
        this.#options.log.warn(redact(`A session process ${message.cause}.`));
        return this.kill(message.cause);
      case "plugin":
        return this.#options.onPluginMessage(message.message);
      case "call":
        return this.#onCallData(message.data);
      default:
        if (message.type === "closed" && this.#deadline?.kind === "shutdown") this.end();
        this.emit("report", message);
    }
  }

  /** What extensions print goes to the log. V8 also prints here before it aborts for lack of memory. */
  #onOutput(line: string): void {
    if (line.includes("JavaScript heap out of memory"))
      this.#cause ??= `ran out of memory, at its limit of ${describeSize(this.#options.limits.memoryBytes)}`;
    registerSecretFiles(this.#secretFiles);
    if (line.trim() !== "") this.#options.log.info({ pid: this.#child.pid }, redact(line));
  }

  #supervisorCalls(): SupervisorCalls {
    const locks = this.#repositoryLocks;
    return {
      findSecrets,
      callFeature: (name, args) => this.callFeature(name, args),
      async lockRepository(folder): Promise<void> {
        const lock = acquireRepositoryLock(folder);
        locks.set(folder, lock);
        await lock;
      },
      unlockRepository(folder): void {
        void locks.get(folder)?.then((release) => release());
        locks.delete(folder);
      },
    };
  }
}

function describeExit(code: number | null, signal: NodeJS.Signals | null): string {
  if (signal === "SIGKILL") return "was killed from outside, as the system does when the machine runs out of memory";
  return signal ? `was ended by the signal ${signal}` : `exited with code ${code}`;
}

const TICK_MS = 500;

interface WatchdogPorts {
  ping(): void;
  warn(cause: string): void;
  /** `cause` completes "This thread's pi process ". */
  kill(cause: string): void;
}

/** Notices a session process that has stopped responding, or that holds too much memory. */
class Watchdog {
  readonly #timer: NodeJS.Timeout;
  /** Ticks are counted, not the clock's time, which also passes while a laptop sleeps. */
  #silentTicks = 0;

  constructor(pid: number, { memoryBytes, hangWarningMs, hangMs }: PoolLimits, ports: WatchdogPorts) {
    // When the whole machine runs out of memory, Linux then kills a session or its command rather than the supervisor.
    writeFile(`/proc/${pid}/oom_score_adj`, "500", () => {});
    this.#timer = setInterval(() => {
      if (residentBytes(pid) > memoryBytes)
        ports.kill(`ran out of memory, at its limit of ${describeSize(memoryBytes)}`);
      if (this.#silentTicks++ === 0) ports.ping();
      const seconds = Math.round(((this.#silentTicks - 1) * TICK_MS) / 1000);
      if (this.#silentTicks === Math.ceil(hangWarningMs / TICK_MS) + 1)
        ports.warn(`pi has not responded for ${seconds} s. An extension may be stuck: Stop ends it.`);
      if (this.#silentTicks > hangMs / TICK_MS) ports.kill(`did not respond for ${seconds} s, and was ended`);
    }, TICK_MS);
  }

  onPong(): void {
    this.#silentTicks = 0;
  }

  stop(): void {
    clearInterval(this.#timer);
  }
}

/** Returns 0 on a system without /proc, where only the limit on V8's heap applies. */
function residentBytes(pid: number): number {
  try {
    return 1024 * Number(/^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0);
  } catch {
    return 0;
  }
}
