/** The machines that have joined, and the codes that let more join. */
import { NAME_LIMIT } from "../../protocol/fields.ts";
import type { Engine } from "../engine.ts";
import type { Table } from "../storage/ledger.ts";
import type { Machine, MachineStatus, Profile } from "./state.ts";

export const CODE_LIFE_MS = 10 * 60_000;

/** The hash of a join code. `isEdges` says that it is the edge's own TILLER_JOIN_CODE. */
export interface Code {
  readonly hash: string;
  readonly isEdges: boolean;
}

export type JoinResult = "joined" | "refused" | "revoked";

export class Machines {
  readonly #engine: Engine;
  readonly #isConnected: (machineId: string) => boolean;
  readonly #machines: Table<Machine>;
  readonly #revoked: Table<true>;
  readonly #usedCodes: Table<true>;
  /** By the interaction that asked for each. */
  readonly #pairings: Table<{ readonly id: string; readonly hash: string; readonly at: number }>;

  constructor(engine: Engine, isConnected: (machineId: string) => boolean) {
    this.#engine = engine;
    this.#isConnected = isConnected;
    this.#machines = engine.ledger.table("machines");
    this.#revoked = engine.ledger.table("revoked");
    this.#usedCodes = engine.ledger.table("used-codes");
    this.#pairings = engine.ledger.table("pairings");
  }

  /** False if that interaction has had its code. */
  pair(id: string, hash: string): boolean {
    const { now } = this.#engine;
    for (const old of this.#pairings.all()) if (now - old.at > CODE_LIFE_MS) this.#pairings.delete(old.id);
    const earlier = this.#pairings.get(id);
    if (!earlier) this.#pairings.put(id, { id, hash, at: now });
    return !earlier || earlier.hash === hash;
  }

  /** A known machine needs no code. A revoked token is dead, whatever code comes with it. */
  join(id: string, profile: Profile, code: Code | null): JoinResult {
    if (this.#revoked.get(id)) return "revoked";
    const known = this.find(id);
    if (!known) {
      if (!code || !this.#isGood(code)) return "refused";
      this.#usedCodes.put(code.hash, true);
    }
    const isTaken = this.#machines.all().some((other) => other.id !== id && other.name === profile.name);
    const name = isTaken ? `${profile.name.slice(0, NAME_LIMIT - 5)}-${id.slice(0, 4)}` : profile.name;
    this.#machines.put(id, { ...profile, name, id, connectedAt: known?.connectedAt ?? 0 });
    return "joined";
  }

  revoke(id: string): void {
    this.#machines.delete(id);
    this.#revoked.put(id, true);
  }

  find(id: string): Machine | undefined {
    return this.#machines.get(id);
  }

  noteConnected(machine: Machine): void {
    this.#machines.put(machine.id, { ...machine, connectedAt: this.#engine.now });
  }

  /** The connected ones first, and among equals the one that connected last. */
  list(): MachineStatus[] {
    return this.#machines
      .all()
      .map((machine) => ({ ...machine, connected: this.#isConnected(machine.id) }))
      .sort((a, b) => Number(b.connected) - Number(a.connected) || b.connectedAt - a.connectedAt);
  }

  #isGood({ hash, isEdges }: Code): boolean {
    const isPaired = this.#pairings.all().some((row) => row.hash === hash && this.#engine.now - row.at <= CODE_LIFE_MS);
    return (isEdges || isPaired) && !this.#usedCodes.get(hash);
  }
}
