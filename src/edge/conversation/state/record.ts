/**
 * A Thread's record is one stored row, divided into parts by concern. Only a part's own class can write its fields.
 * This folder defines the core's parts, which the decisions in the folder above call. A feature can define its own.
 */
import type * as v from "valibot";
import type { Cell, Ledger } from "../../runtime/ledger.ts";

export function recordCell<Fields extends object>(
  ledger: Ledger,
  schema: v.GenericSchema<unknown, Fields>,
): Cell<Fields> {
  return ledger.cell("record", schema);
}

export abstract class RecordPart<Fields extends object> {
  readonly #cell: Cell<Fields>;

  constructor(ledger: Ledger, schema: v.GenericSchema<unknown, Fields>) {
    this.#cell = recordCell(ledger, schema);
  }

  get value(): Readonly<Fields> {
    return this.#cell.value;
  }

  protected update(patch: Partial<Fields>): void {
    this.#cell.update(patch);
  }
}
