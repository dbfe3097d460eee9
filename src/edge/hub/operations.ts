/**
 * The operations that are under way, each with the private reply that shows it. A row holds what the worker has
 * reported, and never what the owner has typed. See protocol/operations.ts.
 */
import * as v from "valibot";
import { type OperationView, operationViewSchema } from "../../protocol/operations.ts";
import { type CommandReply, commandReplySchema } from "../conversation/message.ts";
import type { Engine } from "../runtime/engine.ts";
import type { Table } from "../runtime/ledger.ts";
import { type Callback, RetryingCalls } from "../runtime/retrying-call.ts";

/** An operation whose machine never came back, or that Discord never showed, is forgotten after this long. */
const KEPT_MS = 24 * 60 * 60_000;

const rowSchema = v.object({
  /** The id of the command that started it. */
  id: v.string(),
  machineId: v.string(),
  userId: v.string(),
  /** That of the latest command or press, whose token lasts longest. */
  reply: commandReplySchema,
  /** Null until the worker has reported. */
  view: v.nullable(operationViewSchema),
  /** Counts the views. Discord is up to date when `shownRevision` is the same. */
  revision: v.number(),
  shownRevision: v.number(),
});
type Row = v.InferOutput<typeof rowSchema>;

export type NewOperation = Pick<Row, "id" | "machineId" | "userId" | "reply">;

export interface OperationUpdate extends Pick<Row, "id" | "userId" | "reply" | "revision"> {
  readonly machine: string | null;
  readonly view: OperationView;
}

export interface OperationsPorts {
  /** Shows the view to the owner. `done` gets null if that should be tried again. */
  showOperation(update: OperationUpdate, done: Callback<unknown>): void;
}

function isOpen({ view }: Row): boolean {
  return view === null || view.state === "running";
}

export class Operations {
  readonly #engine: Engine;
  readonly #ports: OperationsPorts;
  readonly #nameOf: (machineId: string) => string | null;
  readonly #rows: Table<Row>;
  readonly #calls: RetryingCalls;

  constructor(engine: Engine, ports: OperationsPorts, nameOf: (machineId: string) => string | null) {
    this.#engine = engine;
    this.#ports = ports;
    this.#nameOf = nameOf;
    this.#rows = engine.ledger.table("operations", rowSchema);
    this.#calls = new RetryingCalls(engine);
  }

  /** A repeat changes nothing. */
  add(operation: NewOperation): void {
    if (!this.#rows.get(operation.id))
      this.#rows.put(operation.id, { ...operation, view: null, revision: 0, shownRevision: 0 });
  }

  remove(id: string): void {
    this.#rows.delete(id);
  }

  /** Returns undefined if the operation has ended. */
  findOpen(id: string): NewOperation | undefined {
    const row = this.#rows.get(id);
    return row && isOpen(row) ? row : undefined;
  }

  listOpen(machineId: string): NewOperation[] {
    return this.#rows.all().filter((row) => row.machineId === machineId && isOpen(row));
  }

  renewReply(id: string, reply: CommandReply): void {
    const row = this.#rows.get(id);
    if (row) this.#rows.put(id, { ...row, reply });
  }

  /** A machine can report only on its own operations. */
  onView(machineId: string, id: string, view: OperationView): void {
    const row = this.#rows.get(id);
    if (row?.machineId !== machineId || !isOpen(row) || JSON.stringify(view) === JSON.stringify(row.view)) return;
    this.#rows.put(id, { ...row, view, revision: row.revision + 1 });
  }

  /** Shows the views that have changed. Returns the next wake-up time. */
  advance(): number {
    for (const { id, reply } of this.#rows.all()) if (this.#engine.now - reply.at > KEPT_MS) this.#rows.delete(id);
    const due = this.#rows.all().flatMap(({ id, machineId, userId, reply, view, revision, shownRevision }) => {
      if (!view || revision === shownRevision) return [];
      return [[id, { id, userId, reply, view, revision, machine: this.#nameOf(machineId) }] as const];
    });
    return this.#calls.runEach(new Map(due), (call, update) =>
      call.run(
        (done) => this.#ports.showOperation(update, done),
        () => this.#onShown(update),
      ),
    );
  }

  #onShown({ id, revision }: OperationUpdate): void {
    const row = this.#rows.get(id);
    if (row?.revision === revision && !isOpen(row)) this.#rows.delete(id);
    else if (row) this.#rows.put(id, { ...row, shownRevision: revision });
  }
}
