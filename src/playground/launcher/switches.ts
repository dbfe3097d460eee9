/** The playground's switches, wired to the real processes. Each may be pressed at any time. */
import { setTimeout as pause } from "node:timers/promises";
import type { Gateway } from "../discord/gateway.ts";
import type { Timeline } from "../timeline/timeline.ts";
import { type Switch, WIDE_GAP_MS } from "../view.ts";
import { SetupError } from "../../protocol/settings.ts";
import { describeError } from "../../protocol/text.ts";
import type { Sighting } from "../../worker/pi/probe.ts";
import { familyOf, freeze, signal } from "./freeze.ts";
import type { OneMachine } from "../../cli/one-machine.ts";

/** Long enough to write something while the edge is away. */
const EDGE_DOWN_MS = 3_000;

export class Switches {
  readonly #machine: OneMachine;
  readonly #gateway: Gateway;
  readonly #timeline: Timeline;
  readonly #fault = Promise.withResolvers<SetupError>();
  readonly #ending = new AbortController();
  #thaw: (() => void) | null = null;
  #edge: { readonly restarted: Promise<void> } | null = null;

  constructor(machine: OneMachine, gateway: Gateway, timeline: Timeline) {
    this.#machine = machine;
    this.#gateway = gateway;
    this.#timeline = timeline;
    machine.worker.on("seen", (sighting) => this.#onSeen(sighting));
    machine.worker.on("exit", () => timeline.outage("dead", true));
  }

  /** Resolves if the edge cannot be started again. */
  get fault(): Promise<SetupError> {
    return this.#fault.promise;
  }

  press(which: Switch): void {
    if (this.#ending.signal.aborted) return;
    switch (which) {
      case "widen":
      case "narrow":
        this.#timeline.gapMs = which === "widen" ? WIDE_GAP_MS : 0;
        return this.#machine.worker.order({ gapMs: this.#timeline.gapMs });
      case "sleep":
        this.#thaw ??= freeze(this.#machine.worker.pid);
        return this.#timeline.outage("asleep", true);
      case "wake":
        return this.#wake();
      case "kill":
        signal(familyOf(this.#machine.worker.pid).slice(0, 1), "SIGKILL");
        // A sleeping machine would start no new worker.
        return this.#wake();
      case "restart":
        return this.#restartEdge();
    }
  }

  /** Leaves nothing frozen and nothing half started, so that all can be stopped. */
  async release(): Promise<void> {
    this.#ending.abort();
    this.#wake();
    await this.#edge?.restarted;
  }

  #wake(): void {
    this.#thaw?.();
    this.#thaw = null;
    this.#timeline.outage("asleep", false);
  }

  #restartEdge(): void {
    if (this.#edge) return;
    this.#timeline.outage("edge", true);
    const restarted = this.#machine
      .restartEdge(() => pause(EDGE_DOWN_MS, undefined, { signal: this.#ending.signal }))
      .catch((error: unknown) => {
        const sentence = `The edge did not come back: start tiller again. ${describeError(error)}`;
        this.#fault.resolve(new SetupError(sentence));
      });
    this.#edge = { restarted };
    void restarted
      .then(() => this.#gateway.connected())
      .then(() => {
        this.#edge = null;
        this.#timeline.outage("edge", false);
      });
  }

  #onSeen(sighting: Sighting): void {
    const { worker } = this.#machine;
    switch (sighting.what) {
      case "flags":
        return this.#timeline.flags(sighting.threadId, sighting, sighting.at);
      case "read":
        return this.#timeline.read(sighting, sighting.at);
      case "worker":
        this.#timeline.outage("dead", false, sighting.at);
        worker.order({ gapMs: this.#timeline.gapMs });
        // The machine was put to sleep between two workers.
        if (!this.#thaw) return;
        this.#thaw();
        this.#thaw = freeze(worker.pid);
    }
  }
}
