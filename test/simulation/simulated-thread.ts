import { Machine } from "./machine.ts";
import { SimulatedObject } from "./simulated-object.ts";

/** One Discord thread: its Durable Object, its part of each machine, and a record of what pi has done in it anywhere. */
export class SimulatedThread {
  /** Null until the thread has been opened. */
  id = null;
  isErased = false;
  sockets = [];
  /** Messages by their id, in the order in which the Thread stored them. */
  stored = new Map();
  /** The summary that the Thread last sent for `/threads`. */
  indexed = null;
  answers = [];
  /** The id of each `/sh`, each time that it was started. */
  startedTasks = [];
  /** Each question that was asked, with the decisions that pi got for it. */
  dialogs = [];
  /** The messages that were in a session file when its home was lost. */
  lostHistory = [];
  hasSwallowed = false;
  /** Drivers that ended while the Thread may have had work with them. */
  lostDrivers = 0;
  /** The messages that pi was called with, or read, although a change or a Stop for them had reached the machine. */
  usedTooLate = [];
  /** The number of streams of events that workers have begun. */
  streamCount = 0;

  constructor(world, makeCore) {
    this.world = world;
    this.machines = world.workers.map((worker) => new Machine(world, worker, this));
    this.object = new SimulatedObject(
      world,
      "Thread",
      () => makeCore(this),
      () => this.#onCrash(),
    );
  }

  /** The machine that the Thread's stored assignment names. A thread that has none yet will get the first. */
  get owner() {
    const { machineId } = this.object.tables.get("cells")?.get("record")?.assignment ?? {};
    return this.machines.find(({ worker }) => worker.id === machineId) ?? this.machines[0];
  }

  #onCrash() {
    const { world } = this;
    for (const socket of this.sockets) {
      socket.isOpen = false;
      socket.down.put("close");
    }
    this.sockets = [];
    // An edit that arrives after a later one would show old text. docs/reference/delivery.md states this limit.
    const isEdit = ({ from, request }) => from === this.object && /^(edit|react)/.test(request?.kind);
    for (const call of world.pendingCalls.filter(isEdit)) world.completeCall(call, world.now % 2 ? "lost" : "ok");
  }
}
