/** The Hub without its I/O. The Durable Object and the simulation both run this. */
import type { Answer } from "../answer.ts";
import type { Application } from "../../protocol/application.ts";
import { Engine, type Host } from "../engine.ts";
import type { Cell, Table } from "../storage/ledger.ts";
import { Seen } from "../storage/seen.ts";
import type { Opening } from "../thread/state.ts";
import type { Picked } from "./state.ts";
import { Machines } from "./machines.ts";
import { Placements, type PlacementsHost } from "./placements.ts";
import { type HandOver, Openings } from "./openings.ts";

/** How long an Ask pi form may stay open. */
const QUOTE_KEPT_MS = 24 * 60 * 60_000;

export interface HubHost extends Host, PlacementsHost {
  isConnected(machineId: string): boolean;
  handOver: HandOver;
}

export class HubCore {
  readonly #engine: Engine;
  readonly #machines: Machines;
  readonly #placements: Placements;
  readonly #openings: Openings;
  readonly #seen: Seen<Answer>;
  readonly #quotes: Table<{ readonly id: string; readonly at: number; readonly picked: Picked }>;
  /** Keyed by the hash of the bot token that it was looked up with. */
  readonly #applications: Table<Application>;
  readonly #edge: Cell<{ readonly address: string }>;

  constructor(host: HubHost) {
    const engine = new Engine(host, () => Math.min(this.#openings.advance(), this.#placements.advance()));
    this.#engine = engine;
    this.#machines = new Machines(engine, (machineId) => host.isConnected(machineId));
    this.#placements = new Placements(engine, host, this.#machines);
    this.#openings = new Openings(engine, host, host.handOver);
    this.#seen = new Seen(engine.ledger);
    this.#quotes = engine.ledger.table("quotes");
    this.#applications = engine.ledger.table("applications");
    this.#edge = engine.ledger.cell("edge", { address: "" });
  }

  withMachines<T>(act: (machines: Machines) => T): T {
    return this.#engine.step(() => act(this.#machines));
  }

  withPlacements<T>(act: (placements: Placements) => T): T {
    return this.#engine.step(() => act(this.#placements));
  }

  open(opening: Opening): Answer {
    const engine = this.#engine;
    return engine.step(() => this.#seen.once(opening.letter.id, engine.now, () => this.#openings.add(opening)));
  }

  keepPicked(id: string, picked: Picked): void {
    this.#engine.step(() => {
      const { now } = this.#engine;
      for (const old of this.#quotes.all()) if (now - old.at > QUOTE_KEPT_MS) this.#quotes.delete(old.id);
      this.#quotes.put(id, { id, at: now, picked });
    });
  }

  picked(id: string): Picked | undefined {
    return this.#quotes.get(id)?.picked;
  }

  keepApplication(tokenHash: string, application: Application): void {
    this.#engine.step(() => this.#applications.put(tokenHash, application));
  }

  application(tokenHash: string): Application | undefined {
    return this.#applications.get(tokenHash);
  }

  get address(): string {
    return this.#edge.value.address;
  }

  keepAddress(address: string): void {
    this.#engine.step(() => this.#edge.update({ address }));
  }

  alarm(): void {
    this.#engine.alarm();
  }
}
