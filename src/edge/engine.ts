/** The beat of a Durable Object: decide and write in one transaction, and only then touch the world. */
import type { DiscordRequest, DiscordResult } from "./discord/requests.ts";
import { type Disk, Ledger } from "./storage/ledger.ts";

/** The world, as decisions see it. Callbacks come in a later turn, or never if the object is restarted. */
export interface Host {
  readonly disk: Disk;
  now(): number;
  setAlarm(at: number | null): void;
  callDiscord(request: DiscordRequest, done: (result: DiscordResult) => void): void;
  /** Calls to Discord are waiting their turn. */
  isCrowded?(): boolean;
}

/** While a call is out, an alarm this far ahead resumes the work if the object is restarted under it. */
export const RESUME_AFTER_MS = 15_000;

export const NEVER = Infinity;

export function backOff(failures: number): number {
  return Math.min(250 * 2 ** failures, 60_000);
}

export class Engine {
  readonly ledger: Ledger;
  /** The time of the current step. */
  now = 0;
  readonly #host: Host;
  readonly #advance: () => number;
  #effects: (() => void)[] = [];
  /** Undefined until this waking has set or cleared the alarm. */
  #alarm: number | undefined;

  /** `advance` ends every step: it does all that has become possible, and gives the time to look again. */
  constructor(host: Host, advance: () => number) {
    this.#host = host;
    this.#advance = advance;
    this.ledger = new Ledger(host.disk);
  }

  step<T>(decide: () => T): T {
    this.now = this.#host.now();
    const effects: (() => void)[] = (this.#effects = []);
    const [result, wakeAt] = this.ledger.transaction(() => [decide(), this.#advance()] as const);
    // Setting an alarm is a written row, and an early one is harmless: it is only brought forward, or cleared.
    if (this.#alarm === undefined || wakeAt < this.#alarm || (wakeAt === NEVER && this.#alarm !== NEVER)) {
      this.#alarm = wakeAt;
      this.#host.setAlarm(wakeAt === NEVER ? null : wakeAt);
    }
    for (const effect of effects) effect();
    return result;
  }

  /** Runs once this step's rows are stored, and never if they are not. */
  afterCommit(effect: () => void): void {
    this.#effects.push(effect);
  }

  alarm(): void {
    this.#alarm = undefined;
    this.step(() => {});
  }
}

/** A call to another object that is repeated, one at a time, until it is answered. */
export class Errand {
  readonly #engine: Engine;
  #out = false;
  #failures = 0;
  #notBefore = 0;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  get isOut(): boolean {
    return this.#out;
  }

  /** Call this from `advance` for as long as the errand is due. `call` reports null for a failure. */
  run<Answer>(call: (done: (answer: Answer | null) => void) => void, onAnswer: (answer: Answer) => void): number {
    const engine = this.#engine;
    if (engine.now < this.#notBefore) return this.#notBefore;
    if (!this.#out) {
      engine.afterCommit(() => {
        this.#out = true;
        call((answer) => {
          this.#out = false;
          this.#failures = answer === null ? this.#failures + 1 : 0;
          engine.step(() => {
            if (answer === null) this.#notBefore = engine.now + backOff(this.#failures);
            else onAnswer(answer);
          });
        });
      });
    }
    return engine.now + RESUME_AFTER_MS;
  }
}
