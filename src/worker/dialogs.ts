/** A driver's open questions. */
import type { Question, Decision } from "../protocol/dialogs.ts";
import type { Settle } from "./port.ts";
import type { WorkerEvent } from "../protocol/events.ts";

type Closed = Extract<WorkerEvent, { kind: "closed" }>;

export class Dialogs {
  readonly #emit: (event: WorkerEvent) => void;
  readonly #open = new Map<number, Settle>();
  #last = 0;

  constructor(emit: (event: WorkerEvent) => void) {
    this.#emit = emit;
  }

  get isEmpty(): boolean {
    return this.#open.size === 0;
  }

  ask(question: Question, settle: Settle): void {
    this.#open.set(++this.#last, settle);
    this.#emit({ kind: "asked", dialog: this.#last, question });
  }

  /** A repeat finds its question closed. */
  answer(dialog: number, decision: Decision): void {
    this.#close(dialog, "answered", decision);
  }

  withdraw(settle: Settle): void {
    for (const [dialog, each] of this.#open) if (each === settle) this.#close(dialog, "withdrawn", null);
  }

  /** pi's abort waits for whatever waits for a question. */
  stopAll(): void {
    for (const dialog of this.#open.keys()) this.#close(dialog, "stopped", null);
  }

  #close(dialog: number, how: Closed["how"], decision: Decision | null): void {
    const settle = this.#open.get(dialog);
    if (!settle) return;
    this.#open.delete(dialog);
    this.#emit({ kind: "closed", dialog, how });
    settle(decision);
  }
}
