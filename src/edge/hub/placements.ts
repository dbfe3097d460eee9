/** Which machine and project each thread belongs to, and which threads wait for their machine. */
import type { HubFrame } from "../../protocol/control.ts";
import { type Engine, Errand, NEVER } from "../engine.ts";
import type { Table } from "../storage/ledger.ts";
import type { Target } from "../thread/state.ts";
import type { Machines } from "./machines.ts";
import { admits, type Machine, type SeatRequest, type Seat, type Want, type WantAnswer } from "./state.ts";

const THREADS_IN_A_FRAME = 1_000;

export interface PlacementsHost {
  send(machineId: string, frame: HubFrame): void;
  tellRevoked(threadId: string, machineId: string, done: (stored: true | null) => void): void;
}

interface Placement {
  readonly target: Target | null;
  readonly version: number;
}

export class Placements {
  readonly #engine: Engine;
  readonly #host: PlacementsHost;
  readonly #machines: Machines;
  readonly #threads: Table<Placement>;
  /** The ids of the threads whose latest want is "yes". */
  readonly #wanting: Table<string>;
  /** The project that was last named in each channel. */
  readonly #defaults: Table<Target>;
  /** Threads that have yet to hear that their machine was revoked. */
  readonly #orphans: Table<{ readonly threadId: string; readonly machineId: string }>;
  readonly #errands = new Map<string, Errand>();

  constructor(engine: Engine, host: PlacementsHost, machines: Machines) {
    this.#engine = engine;
    this.#host = host;
    this.#machines = machines;
    this.#threads = engine.ledger.table("threads");
    this.#wanting = engine.ledger.table("wanting");
    this.#defaults = engine.ledger.table("defaults");
    this.#orphans = engine.ledger.table("orphans");
  }

  seatOf(threadId: string): WantAnswer["seat"] {
    const target = this.#threads.get(threadId)?.target;
    return target ? (this.#seatAt(target) ?? "revoked") : null;
  }

  /** Where a new thread would go: where it asks, else to its channel's default, else to the first machine that admits it. */
  choose({ authorId, parentId, target }: SeatRequest): Seat | null {
    if (target) return this.#seatAt(target);
    const usual = parentId === null ? undefined : this.#defaults.get(parentId);
    const all = this.#machines.list();
    const open = all.filter((machine) => admits(machine, authorId));
    const isUsable = open.some(({ id, projects }) => id === usual?.machineId && projects.includes(usual.project ?? ""));
    if (usual && isUsable) return this.#seatAt(usual);
    const machine = open[0] ?? all[0];
    return machine ? this.#seatAt({ machineId: machine.id, project: null }) : null;
  }

  want({ threadId, wanted, isAttached, version, request, isAdrift }: Want): WantAnswer {
    const known = this.#threads.get(threadId);
    if (known && version < known.version) return { seat: this.seatOf(threadId) };
    const isFree = !known?.target || (isAdrift && this.seatOf(threadId) === "revoked");
    const target = isFree ? this.#place(request) : known.target;
    this.#threads.put(threadId, { target, version });
    const seat = this.seatOf(threadId);
    if (wanted && seat !== "revoked") this.#wanting.put(threadId, threadId);
    else this.#wanting.delete(threadId);
    if (wanted && !isAttached && target) this.#ring(target.machineId, [threadId]);
    return { seat };
  }

  /** Whatever was rung while the machine was away is rung again. */
  connected(machine: Machine): void {
    this.#machines.noteConnected(machine);
    const mine = this.#wanting.all().filter((threadId) => {
      const placement = this.#threads.get(threadId);
      if (placement?.target !== null) return placement?.target.machineId === machine.id;
      this.#threads.put(threadId, { ...placement, target: { machineId: machine.id, project: null } });
      return true;
    });
    for (let at = 0; at < mine.length; at += THREADS_IN_A_FRAME) {
      this.#ring(machine.id, mine.slice(at, at + THREADS_IN_A_FRAME));
    }
  }

  /** A resting thread hears of it when it next wants its machine. */
  revoke(machineId: string): void {
    this.#machines.revoke(machineId);
    for (const threadId of this.#wanting.all()) {
      if (this.#threads.get(threadId)?.target?.machineId !== machineId) continue;
      this.#wanting.delete(threadId);
      this.#orphans.put(threadId, { threadId, machineId });
    }
  }

  advance(): number {
    let wakeAt = NEVER;
    for (const { threadId, machineId } of this.#orphans.all()) {
      const errand = this.#errands.get(threadId) ?? new Errand(this.#engine);
      this.#errands.set(threadId, errand);
      const at = errand.run<true>(
        (done) => this.#host.tellRevoked(threadId, machineId, done),
        () => {
          this.#orphans.delete(threadId);
          this.#errands.delete(threadId);
        },
      );
      wakeAt = Math.min(wakeAt, at);
    }
    return wakeAt;
  }

  #place(request: SeatRequest): Target | null {
    const { target, parentId } = request;
    if (target?.project && parentId !== null) this.#defaults.put(parentId, target);
    const seat = target ?? this.choose(request);
    return seat && { machineId: seat.machineId, project: seat.project };
  }

  #seatAt({ machineId, project }: Target): Seat | null {
    const machine = this.#machines.find(machineId);
    return machine ? { machineId, project, machine: machine.name, users: machine.users } : null;
  }

  #ring(machineId: string, threads: string[]): void {
    this.#engine.afterCommit(() => this.#host.send(machineId, { type: "attach", threads }));
  }
}
