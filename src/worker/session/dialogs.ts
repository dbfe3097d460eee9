/** A driver's open dialogs. They are numbered on from `lastNumber`, and each is resolved exactly once. */
import type { Decision, Question } from "../../protocol/dialogs.ts";
import type { WorkerEvent } from "../../protocol/events.ts";
import type { DialogResolver } from "./pi-adapter.ts";

type DialogEvent = Extract<WorkerEvent, { kind: "asked" | "closed" }>;
type CloseReason = Extract<WorkerEvent, { kind: "closed" }>["how"];

export class Dialogs {
  readonly #emit: (event: DialogEvent) => void;
  readonly #open = new Map<number, DialogResolver>();
  #lastNumber: number;

  constructor(lastNumber: number, emit: (event: DialogEvent) => void) {
    this.#lastNumber = lastNumber;
    this.#emit = emit;
  }

  get isEmpty(): boolean {
    return this.#open.size === 0;
  }

  ask(question: Question, resolve: DialogResolver): void {
    this.#open.set(++this.#lastNumber, resolve);
    this.#emit({ kind: "asked", dialog: this.#lastNumber, question });
  }

  /** A null withdraws the dialog. If it is already closed, as it is for a repeated decision, nothing happens. */
  decide(dialog: number, decision: Decision | null): void {
    this.#close(dialog, decision ? "answered" : "withdrawn", decision);
  }

  withdraw(resolve: DialogResolver): void {
    for (const [dialog, each] of this.#open) if (each === resolve) this.decide(dialog, null);
  }

  /** Must precede an abort: pi's abort waits for running tools and handlers, and those may be waiting for a dialog. */
  closeAll(how: Exclude<CloseReason, "answered">): void {
    for (const dialog of this.#open.keys()) this.#close(dialog, how, null);
  }

  #close(dialog: number, how: CloseReason, decision: Decision | null): void {
    const resolve = this.#open.get(dialog);
    if (!resolve) return;
    this.#open.delete(dialog);
    this.#emit({ kind: "closed", dialog, how });
    resolve(decision);
  }
}
