import { type Engine, RESUME_AFTER_MS } from "./engine.ts";

/**
 * Receives the result of a call, or null if the call failed. It is called in a later turn of the event loop, or never
 * if the object restarts first.
 */
export type Callback<Result> = (result: Result | null) => void;

export function backoffMs(failures: number): number {
  return Math.min(250 * 2 ** failures, 60_000);
}

/** An outgoing call that is repeated with back-off, one attempt at a time, until it succeeds. */
export class RetryingCall {
  readonly #engine: Engine;
  #isInFlight = false;
  #failures = 0;
  #notBefore = 0;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  get isInFlight(): boolean {
    return this.#isInFlight;
  }

  /**
   * Call this in every `advance` for as long as the call is needed. `onResult` runs in a step of its own.
   * Returns the next wake-up time.
   */
  run<Result>(call: (done: Callback<Result>) => void, onResult: (result: Result) => void): number {
    const engine = this.#engine;
    if (engine.now < this.#notBefore) return this.#notBefore;
    if (!this.#isInFlight) {
      engine.afterCommit(() => {
        this.#isInFlight = true;
        call((result) => {
          this.#isInFlight = false;
          this.#failures = result === null ? this.#failures + 1 : 0;
          engine.step(() => {
            if (result === null) this.#notBefore = engine.now + backoffMs(this.#failures);
            else onResult(result);
          });
        });
      });
    }
    return engine.now + RESUME_AFTER_MS;
  }
}
