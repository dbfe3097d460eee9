/** The threads that the worker is attached to. It carries out what eviction.ts decides about their processes. */
import { mkdirSync, watch } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { activeHandoffs, grantHandoff } from "../../host/handoff.ts";
import type { Home } from "../../host/home.ts";
import type { ThreadState } from "../../host/worker-status.ts";
import type { InfoEvent } from "../../protocol/events.ts";
import type { Supervisor, SupervisorFeatures } from "../feature-api/supervisor.ts";
import type { SessionCalls } from "../session/ipc.ts";
import { AttachedThread } from "./attached-thread.ts";
import { planSessions, selectEvictions } from "./eviction.ts";
import type { Launcher } from "./launcher.ts";
import { hasFreeSpace, SleepInhibitor } from "./operating-system.ts";

const SWEEP_INTERVAL_MS = 5_000;
const CLOSE_TIMEOUT_MS = 10_000;
const DELIVERY_TIMEOUT_MS = 60_000;

interface PoolOptions {
  readonly supervisor: Supervisor;
  readonly features: SupervisorFeatures;
  readonly launcher: Launcher;
  hasModel(): boolean;
  /** Called when `threadStates` may have changed. */
  onStatusChange(): void;
  /** Called when the session of an unattended run has closed. */
  onAbandoned(threadId: string): void;
}

export class Pool {
  readonly #options: PoolOptions;
  readonly #threads = new Map<string, AttachedThread>();
  readonly #closing = new Map<string, Promise<void>>();
  readonly #sleepInhibitor = new SleepInhibitor();
  readonly #sweepTimer: NodeJS.Timeout;
  /** The threads whose sessions are handed off to pi's terminal. */
  readonly #handedOff = new Set<string>();
  #isPlanDue = false;
  #acceptsThreads = true;
  #onEmpty = (): void => {};

  constructor(options: PoolOptions) {
    this.#options = options;
    this.#sweepTimer = setInterval(() => this.#sweep(), Math.min(SWEEP_INTERVAL_MS, options.supervisor.limits.idleMs));
  }

  attach(threadId: string): void {
    const existing = this.#threads.get(threadId);
    if (existing) existing.connection.wasAttachRequested = true;
    if (existing || !this.#acceptsThreads) return;
    // The thread's previous process must have ended first, or two sessions would write to one file.
    const closing = this.#closing.get(threadId);
    if (closing) return void closing.then(() => this.attach(threadId));
    const warnedAbout = new Set<string>();
    const thread: AttachedThread = new AttachedThread({
      ...this.#options,
      threadId,
      onStateChange: () => this.#schedulePlan(),
      onRunStarted: () => this.#warnIfFolderIsShared(thread, warnedAbout),
      countWorking: () => this.#countWorking(),
      onReleased: () => this.#evict(threadId),
      onRestart: () => {
        this.#evict(threadId);
        this.attach(threadId);
      },
    });
    thread.connection.session.setHasModel(this.#options.hasModel());
    this.#threads.set(threadId, thread);
    if (this.#handedOff.has(threadId)) thread.connection.session.requestHandoff();
  }

  /** Attaches to the thread to tell it something. Resolves to false if that should be tried again later. */
  async deliver(threadId: string, events: readonly InfoEvent[]): Promise<boolean> {
    await this.#closing.get(threadId);
    if (!this.#threads.has(threadId)) this.attach(threadId);
    const thread = this.#threads.get(threadId);
    if (!thread) return false;
    for (const event of events) thread.connection.session.inform(event);
    const stored = new Promise<boolean>((resolve) => thread.connection.whenStored(() => resolve(true)));
    return Promise.race([stored, thread.unassigned.promise, sleep(DELIVERY_TIMEOUT_MS, false, { ref: false })]);
  }

  /** Call this when pi has got a model, or has lost its last. */
  onModelChange(): void {
    for (const { connection } of this.#threads.values()) connection.session.setHasModel(this.#options.hasModel());
    if (!this.#acceptsThreads) this.#releaseAwaitingLogin();
    this.#schedulePlan();
  }

  /** The threads that are not idle. */
  threadStates(): Record<string, ThreadState> {
    const attached = [...this.#threads].map(([threadId, { connection, status, state }]): [string, ThreadState] => [
      threadId,
      connection.session.awaitsLogin ? "needs-login" : status.stateFor(state),
    ]);
    const inTerminal = [...this.#handedOff].map((threadId): [string, ThreadState] => [threadId, "terminal"]);
    return Object.fromEntries([...attached, ...inTerminal].filter(([, state]) => state !== "idle"));
  }

  /** The calls that the thread's session process serves. Null if the thread has no process, or its process has ended. */
  callsOf(threadId: string): SessionCalls | null {
    const calls = this.#threads.get(threadId)?.process?.calls;
    return calls && !calls.$closed ? calls : null;
  }

  /**
   * Hands off the sessions of `requested`, and ends every other hand-off. `onGranted` is called for each session that
   * has no process. The caller must call this again until its request is granted.
   */
  updateHandoffs(requested: readonly string[], onGranted: (threadId: string) => void): void {
    for (const threadId of this.#handedOff) {
      if (requested.includes(threadId)) continue;
      this.#handedOff.delete(threadId);
      this.#threads.get(threadId)?.connection.session.endHandoff();
    }
    for (const threadId of requested) {
      if (this.#closing.has(threadId) || this.#threads.get(threadId)?.connection.session.requestHandoff() === false)
        continue;
      this.#handedOff.add(threadId);
      onGranted(threadId);
    }
    this.#options.onStatusChange();
  }

  /** Whether the worker or pi's terminal is using the thread's session. */
  isInUse(threadId: string): boolean {
    const state = this.#threads.get(threadId)?.state ?? "cold";
    return !["cold", "recovering"].includes(state) || this.#closing.has(threadId) || this.#handedOff.has(threadId);
  }

  /** Closes the thread's session if nothing runs in it. Resolves when its process has ended, or has refused to. */
  async closeIfIdle(threadId: string): Promise<void> {
    const thread = this.#threads.get(threadId);
    if (thread?.state !== "idle" || !thread.process) return;
    const { ended } = thread.process;
    thread.connection.session.close("idle");
    await Promise.race([ended, sleep(CLOSE_TIMEOUT_MS, null, { ref: false })]);
  }

  /** Unlike `closeIfIdle`, this also ends background processes. A Thread that still needs the worker asks it to attach again. */
  async endSession(threadId: string): Promise<boolean> {
    const connection = this.#threads.get(threadId)?.connection;
    if (this.#handedOff.has(threadId) || connection?.session.isIdle === false) return false;
    this.#evict(threadId);
    if (connection) this.attach(threadId);
    await this.#closing.get(threadId);
    return true;
  }

  /** Accepts no more threads, and resolves when every attached Thread has posted its results and closed its socket. */
  drain(): Promise<void> {
    this.#acceptsThreads = false;
    for (const [threadId, { connection }] of this.#threads) {
      connection.drain();
      if (connection.isDrainedAndDisconnected) this.#evict(threadId);
    }
    this.#releaseAwaitingLogin();
    return this.#threads.size === 0 ? Promise.resolve() : new Promise((resolve) => (this.#onEmpty = resolve));
  }

  async close(): Promise<void> {
    this.#acceptsThreads = false;
    clearInterval(this.#sweepTimer);
    this.#sleepInhibitor.setActive(false);
    for (const threadId of this.#threads.keys()) this.#evict(threadId);
    await Promise.all(this.#closing.values());
  }

  /** While the worker drains, no login can come from Discord, and the Thread keeps the message for the next start. */
  #releaseAwaitingLogin(): void {
    for (const [threadId, { connection }] of this.#threads) if (connection.session.awaitsLogin) this.#evict(threadId);
  }

  #countWorking(): number {
    return [...this.#threads.values()].filter(({ state }) => state === "working").length;
  }

  /** Carrying out a plan changes states again, so it never runs inside such a change. */
  #schedulePlan(): void {
    if (!this.#isPlanDue) setImmediate(() => this.#plan({ isSweep: false }));
    this.#isPlanDue = true;
  }

  #plan({ isSweep }: { isSweep: boolean }): void {
    this.#isPlanDue = false;
    const all = [...this.#threads.values()];
    const awaitingLogin = all.filter(({ state, connection }) => state === "queued" && connection.session.awaitsLogin);
    for (const { connection } of awaitingLogin) connection.session.markAtCapacity("login");
    const pinned = this.#listPinned();
    const threads = all.filter((thread) => !awaitingLogin.includes(thread) && !pinned.includes(thread));
    const { admit, close, atCapacity } = planSessions(threads, this.#options.supervisor.limits, Date.now());
    const hasSpace = admit.length === 0 || hasFreeSpace(this.#options.supervisor.machine.home);
    for (const thread of admit) {
      if (hasSpace) thread.admit();
      else thread.connection.session.markAtCapacity("disk");
    }
    // A waiting session can refuse to close, so it is asked once in each sweep, and not again after every refusal.
    for (const [{ connection }, reason] of close) if (isSweep || reason === "idle") connection.session.close(reason);
    for (const { connection } of atCapacity) connection.session.markAtCapacity();
    this.#releaseAbandoned();
    const isWorking = this.#countWorking() > 0;
    if (isWorking || isSweep) this.#sleepInhibitor.setActive(isWorking);
    this.#options.onStatusChange();
  }

  /** The waiting sessions that a feature keeps open. They count against no limit. */
  #listPinned(): AttachedThread[] {
    const { features, supervisor } = this.#options;
    return [...this.#threads]
      .filter(([, { state }]) => state === "waiting" || state === "background")
      .filter(([threadId]) => features.hooks.some((hook) => hook.isPinned?.(supervisor, threadId)))
      .map(([, thread]) => thread);
  }

  /** Closes the sessions of unattended runs. One with a background process refuses, and is asked again after the idle time. */
  #releaseAbandoned(): void {
    for (const [threadId, thread] of this.#threads) {
      if (thread.isAbandoned && thread.state === "idle") thread.connection.session.close("idle");
      if (!thread.isAbandoned || thread.state !== "cold") continue;
      thread.isAbandoned = false;
      this.#options.onAbandoned(threadId);
    }
  }

  #sweep(): void {
    for (const threadId of selectEvictions(this.#threads, this.#options.supervisor.limits, Date.now())) {
      const mustReattach = this.#threads.get(threadId)?.connection.wasAttachRequested;
      this.#evict(threadId);
      if (mustReattach) this.attach(threadId);
    }
    this.#plan({ isSweep: true });
  }

  /** A thread is warned about each other thread only once. */
  #warnIfFolderIsShared(thread: AttachedThread, warnedAbout: Set<string>): void {
    const [otherThreadId] =
      [...this.#threads].find(([, other]) => other !== thread && other.folderInUse === thread.folderInUse) ?? [];
    if (otherThreadId === undefined || warnedAbout.has(otherThreadId)) return;
    warnedAbout.add(otherThreadId);
    thread.connection.session.inform({ kind: "folder-shared", otherThreadId });
  }

  #evict(threadId: string): void {
    const thread = this.#threads.get(threadId);
    if (!thread) return;
    this.#threads.delete(threadId);
    const closed = thread.close().then(() => void this.#closing.delete(threadId));
    this.#closing.set(threadId, closed);
    this.#options.supervisor.log.debug({ threadId }, "Detached from a thread.");
    this.#schedulePlan();
    if (this.#threads.size === 0) this.#onEmpty();
  }
}

/** Neither the end of a run nor the release of a lock changes the folder, so both are found by polling. */
const POLL_INTERVAL_MS = 200;

/** Watches for the requests of `tiller open`, and keeps no timer while there is none. Returns a function that stops it. */
export function watchHandoffs(home: Home, pool: Pool): () => void {
  let timer: NodeJS.Timeout | undefined;
  const poll = (): void => {
    clearTimeout(timer);
    const threadIds = activeHandoffs(home);
    pool.updateHandoffs(threadIds, (threadId) => grantHandoff(home, threadId));
    if (threadIds.length > 0) timer = setTimeout(poll, POLL_INTERVAL_MS);
  };
  mkdirSync(home.handoffs, { recursive: true });
  const watcher = watch(home.handoffs, (_event, name) => name?.endsWith(".out") && poll());
  poll();
  return () => {
    watcher.close();
    clearTimeout(timer);
  };
}
