/** Compares pi's flags with what the Thread was last told, and reports the start and end of runs and compactions. */
import type { RunOutcome } from "../../protocol/events.ts";
import { isSessionBusy } from "../../protocol/steering.ts";
import { applySignal, EMPTY_ACTIVITY, type FullActivity } from "./activity.ts";
import type { DriverOutput } from "./driver-events.ts";
import type { ActivitySignal, PiAdapter, RunSummary } from "./pi-adapter.ts";

const NEVER_STARTED: RunSummary = {
  outcome: { kind: "failed", reason: "unknown", cause: "pi could not start it." },
  usage: null,
};

export class RunTracker {
  readonly #output: DriverOutput;
  /** These two are what the Thread was last told, which can lag behind pi's flags. */
  #isRunning = false;
  #isCompacting = false;
  #activity = EMPTY_ACTIVITY;

  constructor(output: DriverOutput) {
    this.#output = output;
  }

  /** Null while no run is in progress. */
  get activity(): FullActivity | null {
    return this.#isRunning ? this.#activity : null;
  }

  recordActivity(signal: ActivitySignal): void {
    if (!this.#isRunning || (signal.kind === "status" && signal.text === this.#activity.status)) return;
    this.#activity = applySignal(this.#activity, signal);
    this.#output.onActivity();
  }

  /** Returns the outcome of the run, if that has just ended. */
  reportChanges(pi: PiAdapter): RunOutcome | null {
    const isBusy = isSessionBusy(pi.session) || pi.isSettingUp;
    if (isBusy && !this.#isRunning) {
      this.#isRunning = true;
      this.#output.emit({ kind: "run-started", ...(pi.isSettingUp && { isSetup: true }) });
    }
    if (pi.session.isCompacting !== this.#isCompacting) {
      this.#isCompacting = !this.#isCompacting;
      this.#output.emit({ kind: "compacting", active: this.#isCompacting });
    }
    if (isBusy || !this.#isRunning) return null;
    const summary = pi.takeRunSummary() ?? NEVER_STARTED;
    this.#output.emit({ kind: "run-ended", ...summary, activity: this.#activity });
    this.#isRunning = false;
    this.#activity = EMPTY_ACTIVITY;
    return summary.outcome;
  }
}
