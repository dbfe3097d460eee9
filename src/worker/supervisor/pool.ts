/** The threads that the worker is attached to. Each keeps its pi session in memory until it is evicted. */
import type { Log } from "../../host/log.ts";
import type { SessionStore } from "../session/pi-adapter.ts";
import { AttachedThread } from "./attached-thread.ts";
import type { EdgeAddress } from "./edge-socket.ts";
import { type PoolLimits, selectEvictions } from "./eviction.ts";
import { SleepInhibitor } from "./sleep-inhibitor.ts";

const SWEEP_INTERVAL_MS = 5_000;

export interface PoolOptions {
  readonly edge: EdgeAddress;
  readonly limits: PoolLimits;
  readonly log: Log;
  createSessionStore(threadId: string): SessionStore;
}

export class Pool {
  readonly #options: PoolOptions;
  readonly #threads = new Map<string, AttachedThread>();
  readonly #closing = new Map<string, Promise<void>>();
  readonly #sleepInhibitor = new SleepInhibitor();
  readonly #sweepTimer: NodeJS.Timeout;
  /** The threads whose sessions are handed off to pi's terminal. */
  readonly #handedOff = new Set<string>();
  #acceptsThreads = true;
  #onEmpty = (): void => {};

  constructor(options: PoolOptions) {
    this.#options = options;
    this.#sweepTimer = setInterval(() => this.#sweep(), Math.min(SWEEP_INTERVAL_MS, options.limits.idleMs));
  }

  attach(threadId: string): void {
    const existing = this.#threads.get(threadId);
    if (existing) existing.connection.wasAttachRequested = true;
    if (existing || !this.#acceptsThreads) return;
    // The thread's previous session must finish closing first, or two sessions would write to one file.
    const closing = this.#closing.get(threadId);
    if (closing) return void closing.then(() => this.attach(threadId));
    const thread: AttachedThread = new AttachedThread({
      edge: this.#options.edge,
      threadId,
      sessions: this.#options.createSessionStore(threadId),
      onSend: () => thread.isWorking && this.#sleepInhibitor.setActive(true),
      countWorking: () => this.#countWorking(),
      onReleased: () => this.#evict(threadId),
    });
    this.#threads.set(threadId, thread);
    if (this.#handedOff.has(threadId)) thread.connection.driver.startHandoff(() => {});
  }

  /**
   * Hands off the sessions of `requested`, and ends every other hand-off. `onGranted` is called for each session that
   * is closed. A busy session is skipped, so the caller must call this again until its request is granted.
   */
  updateHandoffs(requested: readonly string[], onGranted: (threadId: string) => void): void {
    for (const threadId of this.#handedOff) {
      if (requested.includes(threadId)) continue;
      this.#handedOff.delete(threadId);
      this.#threads.get(threadId)?.connection.driver.endHandoff();
    }
    for (const threadId of requested) {
      const driver = this.#threads.get(threadId)?.connection.driver;
      if (this.#closing.has(threadId)) continue;
      if (!driver || driver.isHandedOff) {
        this.#handedOff.add(threadId);
        if (!driver?.isOpeningOrClosing) onGranted(threadId);
      } else if (driver.isIdle) {
        this.#handedOff.add(threadId);
        driver.startHandoff(() => onGranted(threadId));
      }
    }
  }

  /** Whether the worker or pi's terminal is using the thread's session. */
  isInUse(threadId: string): boolean {
    return this.#threads.has(threadId) || this.#handedOff.has(threadId);
  }

  /** Accepts no more threads, and resolves when every attached Thread has posted its results and closed its socket. */
  drain(): Promise<void> {
    this.#acceptsThreads = false;
    for (const [threadId, { connection }] of this.#threads) {
      connection.drain();
      if (connection.isDrainedAndDisconnected) this.#evict(threadId);
    }
    return this.#threads.size === 0 ? Promise.resolve() : new Promise((resolve) => (this.#onEmpty = resolve));
  }

  async close(): Promise<void> {
    this.#acceptsThreads = false;
    clearInterval(this.#sweepTimer);
    this.#sleepInhibitor.setActive(false);
    for (const threadId of this.#threads.keys()) this.#evict(threadId);
    await Promise.all(this.#closing.values());
  }

  #countWorking(): number {
    return [...this.#threads.values()].filter((thread) => thread.isWorking).length;
  }

  #sweep(): void {
    for (const threadId of selectEvictions(this.#threads, this.#options.limits, Date.now())) {
      const mustReattach = this.#threads.get(threadId)?.connection.wasAttachRequested;
      this.#evict(threadId);
      if (mustReattach) this.attach(threadId);
    }
    this.#sleepInhibitor.setActive(this.#countWorking() > 0);
  }

  #evict(threadId: string): void {
    const thread = this.#threads.get(threadId);
    if (!thread) return;
    this.#threads.delete(threadId);
    const closed = thread.close().then(() => void this.#closing.delete(threadId));
    this.#closing.set(threadId, closed);
    this.#options.log.debug({ threadId }, "Evicted a session.");
    if (this.#threads.size === 0) this.#onEmpty();
  }
}
