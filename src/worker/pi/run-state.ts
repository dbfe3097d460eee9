/** What the driver must know of a run beyond pi's own flags: whether it waits, is settling or has ended. */
import type { AgentSessionEvent } from "@earendil-works/pi-coding-agent";
import type { PiListener, RunSummary } from "../session/pi-adapter.ts";

export class RunState {
  readonly #signal: PiListener;
  /** How many runs are settling, and how many reloads are in progress. pi must get no message during either. */
  #holds = 0;
  #isWaitingToRetry = false;
  #summary: RunSummary | null = null;

  constructor(signal: PiListener) {
    this.#signal = signal;
  }

  get isSettling(): boolean {
    return this.#holds > 0;
  }

  get isWaitingToRetry(): boolean {
    return this.#isWaitingToRetry;
  }

  async holdMessagesDuring(work: () => Promise<void>): Promise<void> {
    this.#holds++;
    this.#signal({ kind: "changed" });
    await work().finally(() => this.#releaseHold());
  }

  /** Messages are held from now until the run has settled. */
  onRunEnded(summary: RunSummary): void {
    this.#holds++;
    this.#summary = summary;
  }

  takeSummary(): RunSummary | null {
    const summary = this.#summary;
    this.#summary = null;
    return summary;
  }

  onEvent({ type }: AgentSessionEvent): void {
    switch (type) {
      case "auto_retry_start":
      case "auto_retry_end":
      case "turn_start":
        this.#isWaitingToRetry = type === "auto_retry_start";
        return this.#signal({ kind: "changed" });
      case "compaction_start":
      case "compaction_end":
        // pi changes `isCompacting` sometimes before and sometimes after it emits these events.
        return void setImmediate(() => this.#signal({ kind: "changed" }));
      case "agent_settled":
        // pi defers new prompts until the listeners of this event have returned. It then runs the commands that
        // extensions have deferred, and a message must not start while one of those begins a reload.
        return void setImmediate(() => this.#releaseHold());
      default:
        return;
    }
  }

  #releaseHold(): void {
    this.#holds--;
    this.#signal({ kind: "changed" });
  }
}
