/** The machines that have joined the edge, and the one-time codes that let more join. */
import * as v from "valibot";
import { NAME_LIMIT } from "../../protocol/fields.ts";
import { type OutdatedSide, outdatedSideOf } from "../../protocol/version.ts";
import type { Engine } from "../runtime/engine.ts";
import type { Cell, Table } from "../runtime/ledger.ts";
import { type HubContext, HubPart } from "./part.ts";

export const CODE_LIFE_MS = 10 * 60_000;

const machineSchema = v.object({
  /** The SHA-256 of the machine's token. */
  id: v.string(),
  name: v.string(),
  projects: v.array(v.string()),
  /** Unless it is empty, only these people may use the machine. */
  users: v.array(v.string()),
  /** The projects that have a sandbox or approvals. */
  guardedProjects: v.optional(v.array(v.string())),
  timeZone: v.optional(v.string()),
  connectedAt: v.number(),
  /** The protocol version for which the edge last refused it. It is removed when the machine joins or connects. */
  refusedProtocol: v.optional(v.number()),
});
type Machine = v.InferOutput<typeof machineSchema>;

/** What a machine says about itself at every start. */
type MachineProfile = Omit<Machine, "id" | "connectedAt" | "refusedProtocol">;

export interface MachineStatus extends Machine {
  readonly connected: boolean;
  readonly outdated: OutdatedSide | null;
}

export interface JoinCode {
  readonly hash: string;
  /** The code is the edge's TILLER_JOIN_CODE setting, rather than one from `/machine pair`. */
  readonly isFromSettings: boolean;
}

type Membership = "joined" | "revoked" | "unknown";
type JoinResult = "joined" | "refused" | "revoked";

/** A code from `/machine pair`, under the id of the command that asked for it. */
const pairingSchema = v.object({ id: v.string(), hash: v.string(), at: v.number() });

export class Machines extends HubPart {
  static readonly id = "machines";
  readonly #engine: Engine;
  readonly #isConnected: (machineId: string) => boolean;
  readonly #machines: Table<Machine>;
  readonly #revoked: Table<true>;
  readonly #usedCodes: Table<true>;
  readonly #pairings: Table<v.InferOutput<typeof pairingSchema>>;
  readonly #edge: Cell<{ readonly address: string }>;

  constructor({ engine, ports }: HubContext) {
    super();
    this.#engine = engine;
    this.#isConnected = (machineId) => ports.isConnected(machineId);
    this.#edge = engine.ledger.cell("edge", v.object({ address: v.optional(v.string(), "") }));
    this.#machines = engine.ledger.table("machines", machineSchema);
    this.#revoked = engine.ledger.table("revoked", v.literal(true));
    this.#usedCodes = engine.ledger.table("used-codes", v.literal(true));
    this.#pairings = engine.ledger.table("pairings", pairingSchema);
  }

  /** Stores a new code. Returns false if the command with this id has already been given a different one. */
  pair(id: string, hash: string): boolean {
    const { now } = this.#engine;
    for (const old of this.#pairings.all()) if (now - old.at > CODE_LIFE_MS) this.#pairings.delete(old.id);
    const earlier = this.#pairings.get(id);
    if (!earlier) this.#pairings.put(id, { id, hash, at: now });
    return !earlier || earlier.hash === hash;
  }

  /** The address by which the last machine to join reached the edge. */
  edgeAddress(): string {
    return this.#edge.value.address;
  }

  /** A known machine needs no code. A revoked one is refused even with a valid code. */
  join(id: string, profile: MachineProfile, code: JoinCode | null, edgeAddress: string): JoinResult {
    if (this.#revoked.get(id)) return "revoked";
    const known = this.find(id);
    if (!known) {
      if (!code || !this.#isValid(code)) return "refused";
      this.#usedCodes.put(code.hash, true);
    }
    const isTaken = this.#machines.all().some((other) => other.id !== id && other.name === profile.name);
    const name = isTaken ? `${profile.name.slice(0, NAME_LIMIT - 5)}-${id.slice(0, 4)}` : profile.name;
    this.#machines.put(id, { ...profile, name, id, connectedAt: known?.connectedAt ?? 0 });
    this.#edge.update({ address: edgeAddress });
    return "joined";
  }

  revoke(id: string): void {
    this.#machines.delete(id);
    this.#revoked.put(id, true);
  }

  find(id: string): Machine | undefined {
    return this.#machines.get(id);
  }

  membership(id: string): Membership {
    return this.find(id) ? "joined" : this.isRevoked(id) ? "revoked" : "unknown";
  }

  isRevoked(id: string): boolean {
    return this.#revoked.get(id) ?? false;
  }

  markConnected(id: string): void {
    const machine = this.find(id);
    if (machine) this.#machines.put(id, { ...machine, connectedAt: this.#engine.now, refusedProtocol: undefined });
  }

  /**
   * Returns whether that is news. While the machine's worker is connected, the refused caller was another program with
   * the machine's token, such as `tiller send` after an update.
   */
  markRefused(id: string, refusedProtocol: number): boolean {
    const machine = this.find(id);
    if (!machine || machine.refusedProtocol === refusedProtocol || this.#isConnected(id)) return false;
    this.#machines.put(id, { ...machine, refusedProtocol });
    return true;
  }

  outdatedSideOf(id: string): OutdatedSide | null {
    return outdatedSideOf(this.find(id)?.refusedProtocol);
  }

  /** Connected machines come first, and within each group the one that connected most recently. */
  list(): MachineStatus[] {
    return this.#machines
      .all()
      .map((machine) => ({
        ...machine,
        connected: this.#isConnected(machine.id),
        outdated: this.outdatedSideOf(machine.id),
      }))
      .sort((a, b) => Number(b.connected) - Number(a.connected) || b.connectedAt - a.connectedAt);
  }

  #isValid({ hash, isFromSettings }: JoinCode): boolean {
    const isPaired = this.#pairings.all().some((row) => row.hash === hash && this.#engine.now - row.at <= CODE_LIFE_MS);
    return (isFromSettings || isPaired) && !this.#usedCodes.get(hash);
  }
}
