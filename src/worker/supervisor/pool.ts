/** The warm sessions, one for each thread. */
import type { Log } from "../../host/log.ts";
import { Wakefulness } from "./sleep-inhibitor.ts";
import { type PoolLimits, toEvict } from "./eviction.ts";
import type { Sessions } from "../port.ts";
import type { EdgeAddress } from "./edge-socket.ts";
import { WarmThread } from "./warm-thread.ts";

const SWEEP_EVERY_MS = 5_000;

export interface PoolOptions {
  readonly edge: EdgeAddress;
  readonly limits: PoolLimits;
  readonly log: Log;
  sessionsOf(threadId: string): Sessions;
}

export class Pool {
  readonly #options: PoolOptions;
  readonly #warm = new Map<string, WarmThread>();
  readonly #closing = new Map<string, Promise<void>>();
  readonly #wakefulness = new Wakefulness();
  readonly #sweeper: NodeJS.Timeout;
  /** The threads whose sessions pi's terminal has. */
  readonly #lent = new Set<string>();
  #isOpen = true;
  #onEmpty = (): void => {};

  constructor(options: PoolOptions) {
    this.#options = options;
    this.#sweeper = setInterval(() => this.#sweep(), Math.min(SWEEP_EVERY_MS, options.limits.idleMs));
  }

  attach(threadId: string): void {
    const warm = this.#warm.get(threadId);
    if (warm) warm.attachment.wasAttachRequested = true;
    if (warm || !this.#isOpen) return;
    // Two sessions must never have one file open.
    const closing = this.#closing.get(threadId);
    if (closing) return void closing.then(() => this.attach(threadId));
    const thread: WarmThread = new WarmThread({
      edge: this.#options.edge,
      threadId,
      sessions: this.#options.sessionsOf(threadId),
      onChange: () => thread.isWorking && this.#wakefulness.hold(true),
      working: () => this.#working,
      onReleased: () => this.#evict(threadId),
    });
    this.#warm.set(threadId, thread);
    if (this.#lent.has(threadId)) thread.attachment.driver.startHandoff(() => {});
  }

  /** Lets go of each of these sessions that is at rest, and takes all others back. Called again until it has. */
  lend(threadIds: readonly string[], onFree: (threadId: string) => void): void {
    for (const threadId of this.#lent) {
      if (threadIds.includes(threadId)) continue;
      this.#lent.delete(threadId);
      this.#warm.get(threadId)?.attachment.driver.endHandoff();
    }
    for (const threadId of threadIds) {
      const driver = this.#warm.get(threadId)?.attachment.driver;
      if (this.#closing.has(threadId)) continue;
      if (!driver || driver.isLent) {
        this.#lent.add(threadId);
        if (!driver?.isChanging) onFree(threadId);
      } else if (driver.isIdle) {
        this.#lent.add(threadId);
        driver.startHandoff(() => onFree(threadId));
      }
    }
  }

  has(threadId: string): boolean {
    return this.#warm.has(threadId) || this.#lent.has(threadId);
  }

  get #working(): number {
    return [...this.#warm.values()].filter((thread) => thread.isWorking).length;
  }

  /** Takes no more threads, and resolves when each Thread has let go. */
  drain(): Promise<void> {
    this.#isOpen = false;
    for (const [threadId, { attachment }] of this.#warm) {
      attachment.leave();
      if (attachment.isGone) this.#evict(threadId);
    }
    return this.#warm.size === 0 ? Promise.resolve() : new Promise((resolve) => (this.#onEmpty = resolve));
  }

  async close(): Promise<void> {
    this.#isOpen = false;
    clearInterval(this.#sweeper);
    this.#wakefulness.hold(false);
    for (const threadId of this.#warm.keys()) this.#evict(threadId);
    await Promise.all(this.#closing.values());
  }

  #sweep(): void {
    for (const threadId of toEvict(this.#warm, this.#options.limits, Date.now())) {
      const mustReturn = this.#warm.get(threadId)?.attachment.wasAttachRequested;
      this.#evict(threadId);
      if (mustReturn) this.attach(threadId);
    }
    this.#wakefulness.hold(this.#working > 0);
  }

  #evict(threadId: string): void {
    const thread = this.#warm.get(threadId);
    if (!thread) return;
    this.#warm.delete(threadId);
    const closed = thread.close().then(() => void this.#closing.delete(threadId));
    this.#closing.set(threadId, closed);
    this.#options.log.debug({ threadId }, "Evicted a session.");
    if (this.#warm.size === 0) this.#onEmpty();
  }
}
