import { isSessionBusy } from "../protocol/steering.ts";
import { EMPTY_TRAIL, extend } from "./activity.ts";
import type { ActivitySignal, DriverOutput, Ending, Pi } from "./port.ts";
import type { Activity } from "../protocol/events.ts";

const NEVER_STARTED: Ending = { outcome: { kind: "failed", cause: "pi could not start it." }, usage: null };

export class RunWatch {
  readonly #out: DriverOutput;
  /** What the Thread has been told. */
  #running = false;
  #compacting = false;
  #trail = EMPTY_TRAIL;

  constructor(out: DriverOutput) {
    this.#out = out;
  }

  /** Null between runs. */
  get activity(): Activity | null {
    return this.#running ? this.#trail : null;
  }

  note(signal: ActivitySignal): void {
    if (!this.#running || (signal.kind === "status" && signal.text === this.#trail.status)) return;
    this.#trail = extend(this.#trail, signal);
    this.#out.preview(this.#trail);
  }

  follow(pi: Pi): void {
    const busy = isSessionBusy(pi.session);
    if (busy && !this.#running) {
      this.#running = true;
      this.#out.emit({ kind: "run-started" });
    }
    if (pi.session.isCompacting !== this.#compacting) {
      this.#compacting = !this.#compacting;
      this.#out.emit({ kind: "compacting", active: this.#compacting });
    }
    if (!busy && this.#running) {
      this.#out.emit({ kind: "run-ended", ...(pi.takeEnding() ?? NEVER_STARTED), activity: this.#trail });
      this.#running = false;
      this.#trail = EMPTY_TRAIL;
    }
  }
}
