/** The machines, and which threads belong to and wait for each. */
import type { HubFrame } from "../../protocol/frames.ts";
import type { Engine } from "../engine.ts";
import type { Table } from "../storage/ledger.ts";
import type { Machine, MachineStatus, Want, WantAnswer } from "./state.ts";

const THREADS_IN_A_FRAME = 1_000;

export interface ControlSockets {
  send(machineId: string, frame: HubFrame): void;
  isConnected(machineId: string): boolean;
}

interface Placement {
  readonly threadId: string;
  readonly machineId: string | null;
  readonly version: number;
}

export class Machines {
  readonly #engine: Engine;
  readonly #sockets: ControlSockets;
  readonly #machines: Table<Machine>;
  readonly #usedCodes: Table<true>;
  readonly #threads: Table<Placement>;
  /** The ids of the threads whose latest want is "yes". */
  readonly #wanting: Table<string>;

  constructor(engine: Engine, sockets: ControlSockets) {
    this.#engine = engine;
    this.#sockets = sockets;
    this.#machines = engine.ledger.table("machines");
    this.#usedCodes = engine.ledger.table("used-codes");
    this.#threads = engine.ledger.table("threads");
    this.#wanting = engine.ledger.table("wanting");
  }

  /** `codeHash` is that of a right code, or null. A known machine needs none. */
  join(id: string, name: string, codeHash: string | null): boolean {
    const known = this.#machines.get(id);
    if (!known) {
      if (codeHash === null || this.#usedCodes.get(codeHash)) return false;
      this.#usedCodes.put(codeHash, true);
    }
    this.#machines.put(id, { id, name, connectedAt: known?.connectedAt ?? 0 });
    return true;
  }

  find(id: string): Machine | undefined {
    return this.#machines.get(id);
  }

  ownerOf(threadId: string): Machine | undefined {
    const machineId = this.#threads.get(threadId)?.machineId;
    return machineId ? this.find(machineId) : undefined;
  }

  list(): MachineStatus[] {
    return this.#machines.all().map(({ id, name }) => ({ name, connected: this.#sockets.isConnected(id) }));
  }

  /** Whatever was rung while the machine was away is rung again. */
  connected(machine: Machine): void {
    this.#machines.put(machine.id, { ...machine, connectedAt: this.#engine.now });
    const mine = this.#wanting.all().filter((threadId) => {
      const placement = this.#threads.get(threadId);
      if (placement?.machineId !== null) return placement?.machineId === machine.id;
      this.#threads.put(threadId, { ...placement, machineId: machine.id });
      return true;
    });
    for (let at = 0; at < mine.length; at += THREADS_IN_A_FRAME) {
      this.#ring(machine.id, mine.slice(at, at + THREADS_IN_A_FRAME));
    }
  }

  want({ threadId, wanted, isAttached, version }: Want): WantAnswer {
    const known = this.#threads.get(threadId);
    if (known && version < known.version) return { machine: this.ownerOf(threadId)?.name ?? null };
    const machine = this.ownerOf(threadId) ?? this.#choose();
    this.#threads.put(threadId, { threadId, machineId: machine?.id ?? null, version });
    if (wanted) this.#wanting.put(threadId, threadId);
    else this.#wanting.delete(threadId);
    if (wanted && !isAttached && machine) this.#ring(machine.id, [threadId]);
    return { machine: machine?.name ?? null };
  }

  /** A new thread goes to a machine that is connected, and among equals to the one that connected last. */
  #choose(): Machine | undefined {
    const all = this.#machines.all().sort((a, b) => b.connectedAt - a.connectedAt);
    return all.find(({ id }) => this.#sockets.isConnected(id)) ?? all[0];
  }

  #ring(machineId: string, threads: string[]): void {
    this.#engine.afterCommit(() => this.#sockets.send(machineId, { type: "attach", threads }));
  }
}
