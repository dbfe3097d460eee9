/** An object's durable rows, read lazily and written once per transaction however often they change in it. */

export interface Change {
  readonly table: string;
  readonly key: string;
  /** Undefined deletes the row. */
  readonly value: unknown;
}

export interface Disk {
  read(table: string, key: string): unknown;
  readAll(table: string): Iterable<[string, unknown]>;
  /** All of the changes, or none. */
  commit(changes: readonly Change[]): void;
}

/** Rows are never changed in place: `put` a new one. */
export class Table<Row> {
  readonly #disk: Disk;
  readonly #name: string;
  readonly #changed = new Map<string, Row | undefined>();
  /** Filled by the first `all()`. A table that may grow without bound is only ever read by key. */
  #rows: Map<string, Row> | null = null;

  constructor(disk: Disk, name: string) {
    this.#disk = disk;
    this.#name = name;
  }

  get(key: string): Row | undefined {
    if (this.#rows) return this.#rows.get(key);
    return this.#changed.has(key) ? this.#changed.get(key) : (this.#disk.read(this.#name, key) as Row | undefined);
  }

  all(): Row[] {
    if (!this.#rows) {
      this.#rows = new Map(this.#disk.readAll(this.#name) as Iterable<[string, Row]>);
      for (const [key, row] of this.#changed) this.#write(key, row);
    }
    return [...this.#rows.values()];
  }

  put(key: string, row: Row): void {
    this.#write(key, row);
  }

  delete(key: string): void {
    this.#write(key, undefined);
  }

  /** For the ledger: moves what changed into `changes`. */
  drain(changes: Change[]): void {
    if (this.#changed.size === 0) return;
    for (const [key, value] of this.#changed) changes.push({ table: this.#name, key, value });
    this.#changed.clear();
  }

  /** For the ledger: drops all that is not on disk. */
  forget(): void {
    this.#changed.clear();
    this.#rows = null;
  }

  #write(key: string, row: Row | undefined): void {
    this.#changed.set(key, row);
    if (row === undefined) this.#rows?.delete(key);
    else this.#rows?.set(key, row);
  }
}

/** A single row. Fields that a stored row lacks take their initial values. */
export class Cell<Row extends object> {
  readonly #table: Table<Row>;
  readonly #key: string;
  readonly #initial: Row;
  #row: Row | null = null;

  constructor(table: Table<Row>, key: string, initial: Row) {
    this.#table = table;
    this.#key = key;
    this.#initial = initial;
  }

  get value(): Row {
    return (this.#row ??= { ...this.#initial, ...this.#table.get(this.#key) });
  }

  update(patch: Partial<Row>): void {
    this.#row = { ...this.value, ...patch };
    this.#table.put(this.#key, this.#row);
  }

  forget(): void {
    this.#row = null;
  }
}

export class Ledger {
  readonly #disk: Disk;
  readonly #tables: Table<unknown>[] = [];
  readonly #cells: Cell<object>[] = [];

  constructor(disk: Disk) {
    this.#disk = disk;
  }

  table<Row>(name: string): Table<Row> {
    const table = new Table<Row>(this.#disk, name);
    this.#tables.push(table);
    return table;
  }

  cell<Row extends object>(name: string, initial: Row): Cell<Row> {
    const cell = new Cell(this.table<Row>("cells"), name, initial);
    this.#cells.push(cell);
    return cell;
  }

  transaction<T>(work: () => T): T {
    try {
      const result = work();
      const changes: Change[] = [];
      for (const table of this.#tables) table.drain(changes);
      if (changes.length > 0) this.#disk.commit(changes);
      return result;
    } catch (error) {
      for (const part of [...this.#tables, ...this.#cells]) part.forget();
      throw error;
    }
  }
}
