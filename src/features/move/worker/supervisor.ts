/** Carries out the Hub's orders, one at a time for each thread, and reports on each as often as it is given. */
import { setTimeout as sleep } from "node:timers/promises";
import { createPayload } from "../../../protocol/contract.ts";
import { describeError } from "../../../protocol/text.ts";
import { oncePer } from "../../../worker/feature-api/state.ts";
import { defineSupervisorFeature, type Supervisor } from "../../../worker/feature-api/supervisor.ts";
import { remoteCalls } from "../../../worker/session/ipc.ts";
import { contract, machineEvents, type Order, type Report } from "../contract.ts";
import type { MoveCalls } from "./calls.ts";
import { activate, cancel, release } from "./copies.ts";
import type { OrderContext } from "./order.ts";
import { inspectThread, packThread } from "./source.ts";
import { checkTarget, receiveThread } from "./target.ts";

/** Returns null if the order has to be given again. */
async function carryOut(context: OrderContext, order: Order): Promise<Report | null> {
  context.signal.throwIfAborted();
  switch (order.step) {
    case "inspect":
      return inspectThread(context);
    case "check":
      return checkTarget(context, order);
    case "pack":
      // Only a thread's owner is told to pack it, even if it has missed the order that says so.
      activate(context);
      return packThread(context, order);
    case "receive":
      return receiveThread(context, order);
    case "activate":
      activate(context);
      break;
    case "release":
      await release(context);
      break;
    case "cancel":
      await cancel(context);
  }
  return { kind: "done" };
}

interface Task {
  readonly move: number;
  readonly step: Order["step"];
  readonly controller: AbortController;
  readonly ended: Promise<void>;
  /** It is set once the task has ended. */
  report?: Report;
}

/** An order that is cut off is given again, so a worker that stops need not wait for it to end. */
const STOP_TIMEOUT_MS = 5_000;

const FINAL_STEPS: readonly Order["step"][] = ["activate", "release", "cancel"];

class Orders {
  readonly #supervisor: Supervisor;
  /** By thread, oldest first: the orders in progress, and those whose report may be asked for again. */
  readonly #tasks = new Map<string, Task[]>();

  constructor(supervisor: Supervisor) {
    this.#supervisor = supervisor;
  }

  receive(threadId: string, move: number, order: Order): void {
    const { step } = order;
    const tasks = this.#tasks.get(threadId) ?? [];
    const known = tasks.find((task) => task.move === move && task.step === step);
    if (known) return known.report && this.#report(threadId, known, known.report);
    for (const task of tasks)
      if (!FINAL_STEPS.includes(task.step) && (task.move < move || (task.move === move && step === "cancel")))
        task.controller.abort();
    const earlier = Promise.all(tasks.map(({ ended }) => ended));
    const ended = earlier.then(() => this.#run(threadId, task, order));
    const task: Task = { move, step, controller: new AbortController(), ended };
    this.#tasks.set(threadId, [...tasks.filter(({ report }) => !report), task]);
  }

  async stop(): Promise<void> {
    const tasks = [...this.#tasks.values()].flat();
    for (const { controller } of tasks) controller.abort();
    await Promise.race([Promise.all(tasks.map(({ ended }) => ended)), sleep(STOP_TIMEOUT_MS, null, { ref: false })]);
  }

  async #run(threadId: string, task: Task, order: Order): Promise<void> {
    const [supervisor, { move, step, controller }] = [this.#supervisor, task];
    const { signal } = controller;
    const context = { supervisor, edge: supervisor.edge, threadId, move, signal };
    const report = await carryOut(context, order).catch((error: unknown): Report | null => {
      if (signal.aborted) return null;
      supervisor.log.warn({ threadId }, `The step "${step}" of a move failed: ${describeError(error)}`);
      return { kind: "failed", cause: describeError(error) };
    });
    if (report) this.#report(threadId, task, report);
    if (report && !FINAL_STEPS.includes(step)) return void (task.report = report);
    const others = this.#tasks.get(threadId)?.filter((each) => each !== task) ?? [];
    if (others.length > 0) this.#tasks.set(threadId, others);
    else this.#tasks.delete(threadId);
  }

  #report(threadId: string, { move, step }: Task, report: Report): void {
    this.#supervisor.report(createPayload(machineEvents["move-report"], { threadId, move, step, report }));
  }
}

const ordersOf = oncePer((supervisor: Supervisor) => new Orders(supervisor));

export const move = defineSupervisorFeature(contract, {
  start: (supervisor) => () => ordersOf(supervisor).stop(),
  queries: {
    "move-order"({ move: number, order }, supervisor, threadId) {
      ordersOf(supervisor).receive(threadId, number, order);
      return null;
    },
  },
  requests: {
    async "move-pause"(_data, { sessionOf }, threadId) {
      const call = sessionOf(threadId);
      // A busy process that answers late has still got the request.
      if (call)
        await remoteCalls<MoveCalls>(call)
          .pauseForMove()
          .catch(() => {});
      return [];
    },
  },
  // The edge sends the project's name back to the machine, and stores it with the thread's assignment.
  hideInField: (owner, key) =>
    key === "project" && Reflect.get(owner, "kind") === "checked" ? String(Reflect.get(owner, key)) : undefined,
});
