/** Applies the playground's fault-injection switches to the real processes. Any switch may be pressed at any time. */
import { spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import type { LocalStack } from "../../cli/local-stack.ts";
import { listProcesses } from "../../host/processes.ts";
import { SetupError } from "../../protocol/settings.ts";
import { describeError } from "../../protocol/text.ts";
import type { Gateway } from "../discord/gateway.ts";
import type { ProbeCommand, ProbeEvent } from "../probe.ts";
import { SessionProcesses } from "../timeline/session-processes.ts";
import type { Timeline } from "../timeline/timeline.ts";
import { type Switch, WIDE_GAP_MS } from "../view.ts";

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

// Suspends a child process and all its descendants, to simulate closing a laptop's lid.

/**
 * Returns `pid` followed by its descendants. The list is empty unless `pid` is a child of this process, because the id
 * of a process that has exited may have been reused.
 */
function processTree(pid: number | undefined): number[] {
  const all = listProcesses();
  const tree = new Set(all.filter((each) => each.pid === pid && each.parent === process.pid));
  for (const member of tree) for (const other of all) if (other.parent === member.pid) tree.add(other);
  return [...tree].map((member) => member.pid);
}

export function signal(pids: readonly number[], name: NodeJS.Signals): void {
  for (const pid of pids) {
    try {
      process.kill(pid, name);
    } catch {
      // The process has already exited.
    }
  }
}

/** Suspends the process tree, and returns a function that resumes it. */
function freeze(pid: number | undefined): () => void {
  // The root is stopped first, so that it cannot start a command that the second listing would miss.
  signal(processTree(pid).slice(0, 1), "SIGSTOP");
  const tree = processTree(pid);
  signal(tree, "SIGSTOP");
  // A frozen worker cannot notice that this process was killed. This shell notices, because its input closes, and it
  // then resumes the worker.
  const watchdog = spawn("/bin/sh", ["-c", 'read -r _; kill -CONT "$@"', "sh", ...tree.map(String)], {
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  return () => {
    signal(tree, "SIGCONT");
    watchdog.kill();
  };
}
