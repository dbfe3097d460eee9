/** Applies the playground's fault-injection switches to the real processes. Any switch may be pressed at any time. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Gateway } from "../discord/gateway.ts";
import { SessionProcesses } from "../timeline/session-processes.ts";
import type { Timeline } from "../timeline/timeline.ts";
import { type Switch, WIDE_GAP_MS } from "../view.ts";
import { SetupError } from "../../protocol/settings.ts";
import { describeError } from "../../protocol/text.ts";
import type { ProbeCommand, ProbeEvent } from "../probe.ts";
import { processTree, freeze, signal } from "./freeze.ts";
import type { LocalStack } from "../../cli/local-stack.ts";

/** How long the edge stays down in a restart: long enough for the user to send a message meanwhile. */
const EDGE_DOWN_MS = 3_000;

export class Switches {
  readonly #stack: LocalStack;
  readonly #gateway: Gateway;
  readonly #timeline: Timeline;
  readonly #sessionProcesses: SessionProcesses;
  readonly #fatalError = Promise.withResolvers<SetupError>();
  readonly #shutdown = new AbortController();
  #resume: (() => void) | null = null;
  #edgeRestart: { readonly restarted: Promise<unknown> } | null = null;

  constructor(stack: LocalStack, gateway: Gateway, timeline: Timeline) {
    this.#stack = stack;
    this.#gateway = gateway;
    this.#timeline = timeline;
    this.#sessionProcesses = new SessionProcesses(timeline);
    stack.worker.on("plugin", (event) => this.#onProbeEvent(event as ProbeEvent));
    stack.worker.on("ready", () => this.#onWorkerRestarted());
    stack.worker.on("exit", () => timeline.outage("dead", true));
  }

  /** Resolves with the error if the edge cannot be restarted. */
  get fatalError(): Promise<SetupError> {
    return this.#fatalError.promise;
  }

  press(which: Switch): void {
    if (this.#shutdown.signal.aborted) return;
    switch (which) {
      case "widen":
      case "narrow":
        this.#timeline.gapMs = which === "widen" ? WIDE_GAP_MS : 0;
        return this.#sendGap();
      case "sleep":
        this.#resume ??= freeze(this.#stack.worker.pid);
        return this.#timeline.outage("asleep", true);
      case "wake":
        return this.#wake();
      case "kill":
        signal(processTree(this.#stack.worker.pid).slice(0, 1), "SIGKILL");
        // Killing the worker also ends the simulated sleep, because a sleeping machine would not start a new worker.
        return this.#wake();
      case "restart":
        return this.#restartEdge();
    }
  }

  /** Resumes frozen processes and waits for a restart in progress, so that everything can then be stopped. */
  async release(): Promise<void> {
    this.#shutdown.abort();
    this.#wake();
    await this.#edgeRestart?.restarted;
  }

  #wake(): void {
    this.#resume?.();
    this.#resume = null;
    this.#timeline.outage("asleep", false);
  }

  #restartEdge(): void {
    if (this.#edgeRestart) return;
    this.#timeline.outage("edge", true);
    const restarted = this.#stack
      .stopEdge()
      .then(() => sleep(EDGE_DOWN_MS, undefined, { signal: this.#shutdown.signal }))
      .then(this.#stack.startEdge)
      .catch((error: unknown) => {
        const message = `The edge could not be restarted: start tiller again. ${describeError(error)}`;
        this.#fatalError.resolve(new SetupError(message));
      });
    this.#edgeRestart = { restarted };
    void restarted
      .then(() => this.#gateway.connected())
      .then(() => {
        this.#edgeRestart = null;
        this.#timeline.outage("edge", false);
      });
  }

  #sendGap(): void {
    this.#stack.worker.tellPlugin({ gapMs: this.#timeline.gapMs } satisfies ProbeCommand);
  }

  #onProbeEvent(event: ProbeEvent): void {
    if (event.kind === "flags") this.#sessionProcesses.onReport(event);
    else this.#timeline.read(event, event.at);
  }

  #onWorkerRestarted(): void {
    this.#timeline.outage("dead", false);
    this.#sendGap();
    // If the machine was put to sleep while no worker was running, the new worker must be frozen now.
    if (!this.#resume) return;
    this.#resume();
    this.#resume = freeze(this.#stack.worker.pid);
  }
}
