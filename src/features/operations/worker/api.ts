/** Runs the operations that the Hub starts, and reports their views. This runs in the supervisor. */
import { CHOICES_LIMIT } from "../../../protocol/choices.ts";
import { createPayload } from "../../../protocol/contract.ts";
import { describeError } from "../../../protocol/text.ts";
import { oncePer } from "../../../worker/feature-api/state.ts";
import type { Supervisor } from "../../../worker/feature-api/supervisor.ts";
import { machineEvents, type OperationAction, type OperationQuestion, type OperationView } from "../contract.ts";

/** An operation that has ended is remembered, so that a repeated start does not run it again. */
const ENDED_KEPT = 50;
const MORE = "More…";

const LOST: OperationView = {
  state: "failed",
  title: "Interrupted",
  text: "The worker restarted before this had ended. Use the command again.",
};

/** What the code of an operation uses to talk to the owner. */
export interface Operation {
  /** Aborts when the operation is cancelled. */
  readonly signal: AbortSignal;
  /** Changes these parts of the view. */
  show(parts: Partial<Pick<OperationView, "title" | "text" | "link" | "code" | "details" | "endLabel">>): void;
  /** Resolves with the owner's text. It rejects if the operation is cancelled, or `withdrawn` aborts. */
  askText(question: string, withdrawn?: AbortSignal, form?: OperationQuestion["form"]): Promise<string>;
  /** Resolves with the index of the option that the owner picked. */
  askChoice(question: string, options: readonly string[], withdrawn?: AbortSignal): Promise<number>;
  /** Cancels the operation. `reason` is shown to the owner. */
  cancel(reason: string): void;
}

/** It resolves with the sentence that says what was done, or rejects with the cause and the fix. */
type OperationWork = (operation: Operation) => Promise<string>;

export const operationsOf = oncePer(
  (supervisor: Supervisor) =>
    new Operations((operationId, view) =>
      supervisor.report(createPayload(machineEvents.operation, { operationId, view })),
    ),
);

class RunningOperation implements Operation {
  view: OperationView = { state: "running", title: "Starting", text: "" };
  readonly #controller = new AbortController();
  readonly #onChange: () => void;
  #questionCount = 0;
  #onAnswer: ((text: string) => void) | null = null;

  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  show(parts: Partial<OperationView>): void {
    if (this.view.state !== "running") return;
    this.view = { ...this.view, ...parts };
    this.#onChange();
  }

  askText(question: string, withdrawn?: AbortSignal, form?: OperationQuestion["form"]): Promise<string> {
    return this.#ask(question, { form }, withdrawn);
  }

  /** A list that is too long for one menu is shown in pages, and the last page leads back to the first. */
  async askChoice(question: string, options: readonly string[], withdrawn?: AbortSignal): Promise<number> {
    const isPaged = options.length > CHOICES_LIMIT;
    const size = isPaged ? CHOICES_LIMIT - 1 : options.length;
    for (let first = 0; ; first = first + size < options.length ? first + size : 0) {
      const page = options.slice(first, first + size);
      const picked = Number(await this.#ask(question, { options: isPaged ? [...page, MORE] : page }, withdrawn));
      if (page[picked] !== undefined) return first + picked;
    }
  }

  cancel(reason: string): void {
    this.#controller.abort(new Error(reason));
  }

  /** An answer to any question but the open one, as from a second press, changes nothing. */
  answer(question: number, text: string): void {
    if (question === this.view.question?.number) this.#onAnswer?.(text);
  }

  end(state: OperationView["state"], text: string): void {
    this.view = { state, title: this.view.title, text };
    this.#onChange();
    this.cancel(text);
  }

  #ask(text: string, answer: Omit<OperationQuestion, "number">, withdrawn: AbortSignal | undefined): Promise<string> {
    const signal = AbortSignal.any([this.signal, withdrawn ?? []].flat());
    const number = ++this.#questionCount;
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const close = (): void => {
        if (this.view.question?.number === number) this.show({ text: "", question: undefined });
      };
      signal.addEventListener("abort", () => {
        close();
        reject(signal.reason as Error);
      });
      this.#onAnswer = (typed) => {
        close();
        resolve(typed);
      };
      this.show({ text, question: { number, ...answer } });
    });
  }
}

class Operations {
  readonly #report: (operationId: string, view: OperationView) => void;
  readonly #all = new Map<string, { readonly operation: RunningOperation; readonly ended: Promise<void> }>();
  readonly #changed = new Set<string>();

  constructor(report: (operationId: string, view: OperationView) => void) {
    this.#report = report;
  }

  /** Returns the result of the query that starts an operation, which is empty. */
  start(operationId: string, work: OperationWork): Record<string, never> {
    this.#reportSoon(operationId);
    if (this.#all.has(operationId)) return {};
    const over = [...this.#all].filter(([, { operation }]) => operation.view.state !== "running");
    for (const [id] of over.slice(0, -ENDED_KEPT)) this.#all.delete(id);
    const operation = new RunningOperation(() => this.#reportSoon(operationId));
    this.#all.set(operationId, { operation, ended: this.#run(work, operation) });
    return {};
  }

  continue(operationId: string, action: OperationAction): void {
    const operation = this.#all.get(operationId)?.operation;
    if (action.kind === "answer") operation?.answer(action.question, action.text);
    if (action.kind === "cancel") operation?.cancel("Cancelled.");
    this.#reportSoon(operationId);
  }

  /** Resolves when every operation has cleaned up, and has reported its end. */
  async close(): Promise<void> {
    const all = [...this.#all.values()];
    for (const { operation } of all) operation.cancel("The worker was stopped. Use the command again.");
    await Promise.all(all.map(({ ended }) => ended));
    await new Promise((resolve) => setImmediate(resolve));
  }

  /** A cancellation that comes too late to stop the work is not reported, because the work was done. */
  async #run(work: OperationWork, operation: RunningOperation): Promise<void> {
    try {
      operation.end("done", await work(operation));
    } catch (error) {
      const { aborted, reason } = operation.signal as { aborted: boolean; reason: unknown };
      operation.end(aborted ? "cancelled" : "failed", describeError(aborted ? reason : error));
    }
  }

  /** The changes of one tick share a frame, because each frame is an edit in Discord. */
  #reportSoon(operationId: string): void {
    if (this.#changed.has(operationId)) return;
    this.#changed.add(operationId);
    setImmediate(() => {
      this.#changed.delete(operationId);
      this.#report(operationId, this.#all.get(operationId)?.operation.view ?? LOST);
    });
  }
}
