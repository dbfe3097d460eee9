/** Questions to the thread: the driver's open dialogs, and how code in the session waits for an answer. */
import { CHOICE_LIMIT } from "../../protocol/choices.ts";
import type { Decision, Question } from "../../protocol/dialogs.ts";
import type { WorkerEvent } from "../../protocol/events.ts";
import { toOneLine } from "../../protocol/text.ts";
import type { DialogResolver, PiListener } from "./pi-adapter.ts";

type DialogEvent = Extract<WorkerEvent, { kind: "asked" | "closed" }>;
type CloseReason = Extract<WorkerEvent, { kind: "closed" }>["how"];

/** A driver's open dialogs. They are numbered on from `lastNumber`, and each is resolved exactly once. */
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

/** The question is withdrawn when any of the signals aborts, or when the timeout passes. */
interface AskOptions {
  readonly signals?: readonly (AbortSignal | undefined)[];
  readonly timeoutMs?: number | undefined;
}

/** Resolves to null if the dialog was closed without a decision. */
export type Ask = (question: Question, options?: AskOptions) => Promise<Decision | null>;

/** A menu cuts a long option off, perhaps before a warning at its end, so the full texts are then sent as well. */
export function selectQuestion(title: string, texts: readonly string[]): Question {
  const options = texts.map(toOneLine);
  const isCut = options.some(({ length }) => length > CHOICE_LIMIT);
  return { kind: "select", title, options, ...(isCut && { details: [...options] }) };
}

/** Turns a dialog, which the driver opens and closes by signals, into a promise of its decision. */
export function createAsk(listener: PiListener): Ask {
  return (question, { signals = [], timeoutMs } = {}) => {
    const signal = AbortSignal.any(signals.filter((each) => each !== undefined));
    if (signal.aborted) return Promise.resolve(null);
    return new Promise((resolvePromise) => {
      const withdraw = (): void => listener({ kind: "withdraw", resolve });
      const timer = timeoutMs ? setTimeout(withdraw, timeoutMs) : undefined;
      const resolve: DialogResolver = (decision) => {
        clearTimeout(timer);
        signal.removeEventListener("abort", withdraw);
        resolvePromise(decision);
      };
      signal.addEventListener("abort", withdraw);
      listener({ kind: "ask", question, resolve });
    });
  };
}
