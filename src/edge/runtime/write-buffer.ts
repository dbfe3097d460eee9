/**
 * Cloudflare bills each written row, so this makes most transactions write one. The latest changes are kept together in a
 * single row, and reads see them before the rows that they replace. Most rows, such as a message or a post, are deleted
 * before the buffer is full, and so never get a row of their own.
 */
import { CELLS, FORMAT_KEY, type RowChange, type ScannableStore } from "./ledger.ts";

const BUFFER_KEY = "buffer";
/** In characters of JSON. The whole buffer is written at every commit, so a larger one would slow each step down. */
const BUFFER_LIMIT = 8_000;

interface Entry extends RowChange {
  readonly size: number;
}

type StoredEntry = readonly [table: string, key: string, value: unknown];

export class WriteBuffer implements ScannableStore {
  readonly #rows: ScannableStore;
  #entries: ReadonlyMap<string, Entry>;

  constructor(rows: ScannableStore) {
    const stored = (rows.read(CELLS, BUFFER_KEY) ?? []) as readonly StoredEntry[];
    this.#rows = rows;
    this.#entries = new Map(stored.map(([table, key, value]) => [`${table} ${key}`, toEntry({ table, key, value })]));
  }

  read(table: string, key: string): unknown {
    const entry = this.#entries.get(`${table} ${key}`);
    return entry ? entry.value : this.#rows.read(table, key);
  }

  readAll(table: string): [string, unknown][] {
    const all = new Map(this.#rows.readAll(table));
    for (const entry of this.#entries.values()) if (entry.table === table) all.set(entry.key, entry.value);
    return [...all];
  }

  *scan(): Iterable<RowChange> {
    for (const { table, key, value } of this.#entries.values()) yield { table, key, value };
    for (const row of this.#rows.scan()) {
      const isBuffer = row.table === CELLS && row.key === BUFFER_KEY;
      if (!isBuffer && !this.#entries.has(`${row.table} ${row.key}`)) yield row;
    }
  }

  commit(changes: readonly RowChange[]): void {
    const entries = new Map(this.#entries);
    const deletions: RowChange[] = [];
    for (const change of changes) {
      const { table, key, value } = change;
      if (value !== undefined) entries.set(`${table} ${key}`, toEntry(change));
      else entries.delete(`${table} ${key}`);
      // A row of its own is deleted at once, so that nothing which was deleted stays in storage.
      if (value === undefined && this.#rows.read(table, key) !== undefined) deletions.push(change);
    }
    const all = [...entries.values()];
    const isFull = all.reduce((sum, { size }) => sum + size, 0) > BUFFER_LIMIT;
    // The format needs a row of its own, where every release finds it, and so refuses data that it cannot read.
    const moved = isFull || entries.has(`${CELLS} ${FORMAT_KEY}`) ? all : [];
    if (moved.length > 0) entries.clear();
    const stored = [...entries.values()].map(({ table, key, value }): StoredEntry => [table, key, value]);
    const buffer = { table: CELLS, key: BUFFER_KEY, value: stored.length > 0 ? stored : undefined };
    this.#rows.commit([...deletions, ...moved, buffer]);
    this.#entries = entries;
  }
}

function toEntry(change: RowChange): Entry {
  return { ...change, size: change.key.length + JSON.stringify(change.value).length };
}
