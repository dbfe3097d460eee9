/**
 * Keeps pi from acting on a message or an answer that was taken back meanwhile. A stop travels behind the message that it
 * concerns, and after a sleep it can still be waiting in the supervisor's socket when this process wakes. So this process
 * first asks the supervisor to pass on all that has reached the machine. This class does no I/O and keeps no timer.
 */

/** The supervisor's answer is relied on for this long, so that a message which pi reads at once needs only one. */
const ANSWER_VALID_MS = 100;
/** An answer that took this long may itself have waited through a sleep, so the supervisor is asked again. */
const SLOW_ANSWER_MS = 1_000;

interface CatchUpPorts {
  /** Sends a `catch-up` report. */
  ask(): void;
  /** The wall clock, because a monotonic one stands still while the machine sleeps. */
  now(): number;
}

export class CatchUp {
  readonly #ports: CatchUpPorts;
  readonly #waiting = new Set<() => void>();
  #askedAt: number | null = null;
  #answeredAt = -Infinity;

  constructor(ports: CatchUpPorts) {
    this.#ports = ports;
  }

  get isCurrent(): boolean {
    return this.#elapsedSince(this.#answeredAt) < ANSWER_VALID_MS;
  }

  /** Call this when a message or an answer arrives, because a stop may be right behind it. */
  invalidate(): void {
    this.#answeredAt = -Infinity;
  }

  /** Calls `proceed` as soon as `isCurrent` is true, which may be at once. */
  whenCurrent(proceed: () => void): void {
    if (this.isCurrent) return proceed();
    this.#waiting.add(proceed);
    if (this.#askedAt === null) this.#ask();
  }

  onAnswer(): void {
    if (this.#askedAt === null) return;
    if (this.#elapsedSince(this.#askedAt) >= SLOW_ANSWER_MS) return this.#ask();
    this.#askedAt = null;
    this.#answeredAt = this.#ports.now();
    for (const proceed of Array.from(this.#waiting)) if (this.#waiting.delete(proceed)) this.whenCurrent(proceed);
  }

  #ask(): void {
    this.#askedAt = this.#ports.now();
    this.#ports.ask();
  }

  /** The clock can also be set back. */
  #elapsedSince(time: number): number {
    return Math.abs(this.#ports.now() - time);
  }
}
