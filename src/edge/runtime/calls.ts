/** Calls that leave a Durable Object, to another object or to Discord, and how they are repeated after a failure. */
import { describeError } from "../../protocol/text.ts";
import { type Engine, NEVER } from "./engine.ts";
import { sleep } from "./timeouts.ts";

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

  /** How many attempts in a row have failed. The count starts again when the object does. */
  get failures(): number {
    return this.#failures;
  }

  /** The caller has given up on one item, so the next does not inherit its back-off. */
  reset(): void {
    this.#failures = this.#notBefore = 0;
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
    return engine.resumeAt;
  }
}

/** A RetryingCall for each item of a queue, so that an item which keeps failing never holds up another. */
export class RetryingCalls {
  readonly #engine: Engine;
  readonly #concurrency: number;
  readonly #calls = new Map<string, RetryingCall>();

  constructor(engine: Engine, concurrency: number = Infinity) {
    this.#engine = engine;
    this.#concurrency = concurrency;
  }

  failuresOf(key: string): number {
    return this.#calls.get(key)?.failures ?? 0;
  }

  /** Call this in every `advance`, with all items by their keys. Returns the earliest wake-up time that `run` returns. */
  runEach<Item>(items: ReadonlyMap<string, Item>, run: (call: RetryingCall, item: Item) => number): number {
    for (const [key, call] of this.#calls) if (!items.has(key) && !call.isInFlight) this.#calls.delete(key);
    // Items that have failed before do not count, or a few that hang could take every place.
    const isNew = ({ failures }: RetryingCall): boolean => failures === 0;
    let places = this.#concurrency - [...this.#calls.values()].filter((call) => call.isInFlight && isNew(call)).length;
    let wakeAt = NEVER;
    for (const [key, item] of items) {
      const call = this.#calls.get(key) ?? new RetryingCall(this.#engine);
      if (isNew(call) && !call.isInFlight && places-- <= 0) continue;
      this.#calls.set(key, call);
      wakeAt = Math.min(wakeAt, run(call, item));
    }
    return wakeAt;
  }
}

/** A Durable Object as its callers see it. It is typed by an interface, so that they do not depend on its class. */
export type Stub<Api> = {
  readonly [Name in keyof Api]: Api[Name] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Awaited<Result>>
    : never;
} & { fetch(url: string, init: RequestInit): Promise<Response> };

export interface Namespace<Api> {
  getByName(name: string): Stub<Api>;
}

const ATTEMPTS = 3;

/** Every method of our objects is safe to repeat. A stub that has thrown is unusable, so each attempt gets a new one. */
export async function callObject<Api, T>(
  namespace: Namespace<Api>,
  name: string,
  call: (stub: Stub<Api>) => Promise<T>,
): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await call(namespace.getByName(name));
    } catch (error) {
      const { retryable, overloaded } = error as { retryable?: boolean; overloaded?: boolean };
      if (!retryable || overloaded || attempt === ATTEMPTS) throw error;
      await sleep(50 * attempt);
    }
  }
}

export function logError(error: unknown): void {
  console.error(describeError(error));
}
