/**
 * A Durable Object's rows. A row is read when it is first needed, and parsed with its table's schema. However often it
 * changes in a transaction, it is written once.
 */
import * as v from "valibot";

export interface RowChange {
  readonly table: string;
  readonly key: string;
  /** Undefined deletes the row. */
  readonly value: unknown;
}

interface RowReader {
  read(table: string, key: string): unknown;
  readAll(table: string): Iterable<[key: string, value: unknown]>;
}

export interface RowStore extends RowReader {
  /** Stores all of the changes, or none. */
  commit(changes: readonly RowChange[]): void;
}

export interface ScannableStore extends RowStore {
  /** Every row of every table. Nothing may be committed until the iteration has ended. */
  scan(): Iterable<RowChange>;
}

/** The table that holds every cell. */
export const CELLS = "cells";

type Schema<Row> = v.GenericSchema<unknown, Row>;

/** The error does not quote the row, which may hold a person's text or an interaction's token. */
function parseRow<Row>(schema: Schema<Row>, value: unknown, table: string, key: string): Row {
  const parsed = v.safeParse(schema, value);
  if (parsed.success) return parsed.output;
  throw new Error(`The stored row ${table}/${key} is not valid at "${v.getDotPath(parsed.issues[0]) ?? ""}".`);
}

/** Never change a row in place: `put` a new one. */
export class Table<Row> {
  readonly #store: RowReader;
  readonly #name: string;
  readonly #schema: Schema<Row>;
  readonly #onChange: () => void;
  readonly #changed = new Map<string, Row | undefined>();
  /** The whole table, cached by the first `all()`. A table that can grow without limit must only be read by key. */
  #rows: Map<string, Row> | null = null;

  constructor(store: RowReader, name: string, schema: Schema<Row>, onChange: () => void) {
    this.#onChange = onChange;
    this.#store = store;
    this.#name = name;
    this.#schema = schema;
  }

  get(key: string): Row | undefined {
    if (this.#rows) return this.#rows.get(key);
    if (this.#changed.has(key)) return this.#changed.get(key);
    const value = this.#store.read(this.#name, key);
    return value === undefined ? undefined : parseRow(this.#schema, value, this.#name, key);
  }

  all(): Row[] {
    if (!this.#rows) {
      const stored = [...this.#store.readAll(this.#name)];
      this.#rows = new Map(stored.map(([key, value]) => [key, parseRow(this.#schema, value, this.#name, key)]));
      for (const [key, row] of this.#changed) this.#write(key, row);
    }
    return [...this.#rows.values()];
  }

  /** It reads the whole table without caching it, and does not see the changes of the current transaction. */
  storedKeys(): string[] {
    return [...this.#store.readAll(this.#name)].map(([key]) => key);
  }

  put(key: string, row: Row): void {
    this.#write(key, row);
    this.#onChange();
  }

  delete(key: string): void {
    this.#write(key, undefined);
    this.#onChange();
  }

  /** Only the ledger calls this. It moves the pending changes into `changes`. */
  takeChanges(changes: RowChange[]): void {
    if (this.#changed.size === 0) return;
    for (const [key, value] of this.#changed) changes.push({ table: this.#name, key, value });
    this.#changed.clear();
  }

  /** Only the ledger calls this. It discards the pending changes and the cache. */
  rollBack(): void {
    this.#changed.clear();
    this.#rows = null;
  }

  #write(key: string, row: Row | undefined): void {
    this.#changed.set(key, row);
    if (row === undefined) this.#rows?.delete(key);
    else this.#rows?.set(key, row);
  }
}

/** A group of fields that an object has exactly one of. A field that was never stored has its schema's default. */
export interface Cell<Fields> {
  readonly value: Fields;
  update(patch: Partial<Fields>): void;
}

export class Ledger {
  readonly #store: RowStore;
  readonly #tables: Pick<Table<unknown>, "takeChanges" | "rollBack">[] = [];
  readonly #cellTable: Table<object>;
  /** Caches the rows that hold cells, by their keys. */
  readonly #cellRows = new Map<string, object>();
  /** Caches each cell's parsed fields. The key is that cell's parsing function, because cells can share a row. */
  readonly #cellValues = new Map<object, object>();
  /** A change that is not yet written was made outside `deferrable`. */
  #mustCommit = false;
  #isAnotherExpected = false;

  constructor(store: RowStore) {
    this.#store = store;
    this.#cellTable = this.table(CELLS, v.looseObject({}));
  }

  table<Row>(name: string, schema: Schema<Row>): Table<Row> {
    const table = new Table(this.#store, name, schema, () => (this.#mustCommit = true));
    this.#tables.push(table);
    return table;
  }

  /** Cells with the same `rowKey` and different fields share one row, because Cloudflare bills each written row. */
  cell<Fields extends object>(rowKey: string, schema: Schema<Fields>): Cell<Fields> {
    const row = (): object => cached(this.#cellRows, rowKey, () => this.#cellTable.get(rowKey) ?? {});
    const parse = (): Fields => parseRow(schema, row(), CELLS, rowKey);
    const value = (): Fields => cached(this.#cellValues, parse, parse) as Fields;
    return {
      get value(): Fields {
        return value();
      },
      update: (patch) => {
        const updated = { ...row(), ...patch };
        this.#cellValues.set(parse, { ...value(), ...patch });
        this.#cellRows.set(rowKey, updated);
        this.#cellTable.put(rowKey, updated);
      },
    };
  }

  /**
   * Makes changes that a restart may lose without harm. If a transaction has no others, and another transaction is
   * expected, they are written with that one, which saves a billed row.
   */
  deferrable(change: () => void): void {
    const mustCommit = this.#mustCommit;
    change();
    this.#mustCommit = mustCommit;
  }

  /** Says that a call is in flight, whose result will be handled in another transaction. */
  expectAnother(): void {
    this.#isAnotherExpected = true;
  }

  transaction<T>(work: () => T): T {
    try {
      const result = work();
      if (this.#isAnotherExpected && !this.#mustCommit) return result;
      const changes: RowChange[] = [];
      for (const table of this.#tables) table.takeChanges(changes);
      if (changes.length > 0) this.#store.commit(changes);
      return result;
    } catch (error) {
      for (const table of this.#tables) table.rollBack();
      this.#cellRows.clear();
      this.#cellValues.clear();
      throw error;
    } finally {
      this.#mustCommit = this.#isAnotherExpected = false;
    }
  }
}

function cached<Key>(cache: Map<Key, object>, key: Key, load: () => object): object {
  let value = cache.get(key);
  if (value === undefined) cache.set(key, (value = load()));
  return value;
}

/** The cell that holds the number of the storage format. */
export const FORMAT_KEY = "format";
