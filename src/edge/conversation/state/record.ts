/**
 * A Thread's record is one stored row, divided into parts by concern. Each file in this folder defines one part, and
 * only that part's class can write its fields. The decisions in the folder above call these classes.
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
