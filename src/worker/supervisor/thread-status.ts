/** Follows a thread's events for what `tiller status` shows beyond the state of its process. */
import type { ThreadState } from "../../host/worker-status.ts";
import type { DriverEvent } from "../session/driver-events.ts";
import type { SessionCandidate } from "./eviction.ts";

export class ThreadStatus {
  readonly #openDialogs = new Set<number>();
  #hasFailed = false;

  onEvent(event: DriverEvent): void {
    if (event.kind === "asked") this.#openDialogs.add(event.dialog);
    if (event.kind === "closed") this.#openDialogs.delete(event.dialog);
    if (event.kind === "run-ended") this.#hasFailed = event.outcome.kind === "failed";
  }

  onProcessEnded(): void {
    this.#openDialogs.clear();
  }

  stateFor(session: SessionCandidate["state"]): ThreadState {
    if (this.#openDialogs.size > 0) return "asking";
    switch (session) {
      case "starting":
      case "working":
        return "working";
      case "queued":
      case "waiting":
        return session;
      case "background":
        return this.#hasFailed ? "failed" : "background";
      default:
        return this.#hasFailed ? "failed" : "idle";
    }
  }
}
