/** The side tasks that a driver has started. They run beside its messages, and only a stop that names one ends it. */
import type { JobTable } from "../../protocol/contract.ts";
import type { Submit } from "../../protocol/frames.ts";
import type { DriverOutput, PiAdapter, PiSignal } from "./pi-adapter.ts";
import { refusalOf } from "./submissions.ts";

export class SideTasks {
  readonly #jobs: JobTable;
  readonly #output: DriverOutput;
  /** By id. `newOutput` is null unless the task has printed something since the last preview. */
  readonly #running = new Map<string, { isStopped: boolean; newOutput: string | null }>();

  constructor(jobs: JobTable, output: DriverOutput) {
    this.#jobs = jobs;
    this.#output = output;
  }

  get ids(): string[] {
    return [...this.#running.keys()];
  }

  start(pi: PiAdapter, task: Submit): void {
    const { id, job } = task;
    const cause = refusalOf(pi, this.#jobs, task);
    if (cause !== null || !job) return this.#output.emit({ kind: "failed", id, cause: cause ?? "" });
    this.#running.set(id, { isStopped: false, newOutput: null });
    this.#output.emit({ kind: "taken", id });
    pi.runJob(id, job);
  }

  stop(pi: PiAdapter, ids: readonly string[]): void {
    for (const [id, task] of this.#running) {
      if (task.isStopped || !ids.includes(id)) continue;
      task.isStopped = true;
      pi.stopSideTask(id);
    }
  }

  /** The session is closing, so no task will report its end. */
  abandon(): void {
    for (const id of this.ids) this.#output.emit({ kind: "handled", id, isStopped: true });
    this.#running.clear();
  }

  /** Returns false if the signal is not about a side task. */
  onSignal(signal: PiSignal): boolean {
    const task = "id" in signal && this.#running.get(signal.id);
    if (!task) return false;
    const { id } = signal;
    if (signal.kind === "side-task-output") {
      task.newOutput = signal.output;
      this.#output.onActivity();
      return true;
    }
    this.#running.delete(id);
    if (signal.kind === "handled") this.#output.emit({ kind: "handled", id, output: signal.output });
    else if (signal.kind === "rejected" && !task.isStopped)
      this.#output.emit({ kind: "failed", id, cause: signal.cause, ...(signal.isFinal && { isFinal: true }) });
    else this.#output.emit({ kind: "handled", id, isStopped: true });
    return true;
  }

  takeNewOutputs(): { id: string; output: string }[] {
    return [...this.#running].flatMap(([id, task]) => {
      const { newOutput: output } = task;
      task.newOutput = null;
      return output === null ? [] : { id, output };
    });
  }
}
