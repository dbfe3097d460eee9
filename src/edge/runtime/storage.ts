/** Opens a Durable Object's storage: its SQLite table, and the migrations that bring its rows up to the current format. */
import { toFormat3 } from "./format-3.ts";
import { CELLS, FORMAT_KEY, type RowChange, type RowStore, type ScannableStore } from "./ledger.ts";
import { WriteBuffer } from "./write-buffer.ts";

/** Opens an object's storage and migrates it. */
export function openStorage(storage: SqlStorage): RowStore {
  const store = new WriteBuffer(new SqliteStore(storage));
  migrate(store, MIGRATIONS);
  return store;
}

/** A piece of a file takes 600 kB, and a Durable Object has 128 MB of memory. */
const ROWS_PER_PAGE = 32;

/** The part of a Durable Object's storage that is used here. */
export interface SqlStorage {
  readonly sql: { exec(query: string, ...values: string[]): { toArray(): Record<string, unknown>[] } };
  transactionSync(work: () => void): void;
}

export function hasLedger({ sql }: SqlStorage): boolean {
  return sql.exec("SELECT 1 FROM sqlite_master WHERE name = 'ledger'").toArray().length > 0;
}

/** All of the edge's SQL. Every table of a ledger is a key range of one SQLite table, so no index adds billed rows. */
export class SqliteStore implements ScannableStore {
  readonly #storage: SqlStorage;

  constructor(storage: SqlStorage) {
    this.#storage = storage;
    storage.sql.exec(
      `CREATE TABLE IF NOT EXISTS ledger (
         tbl TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (tbl, key)
       ) WITHOUT ROWID`,
    );
  }

  read(table: string, key: string): unknown {
    const [row] = this.#storage.sql.exec("SELECT value FROM ledger WHERE tbl = ? AND key = ?", table, key).toArray();
    return row && JSON.parse(String(row.value));
  }

  readAll(table: string): [string, unknown][] {
    return this.#storage.sql
      .exec("SELECT key, value FROM ledger WHERE tbl = ?", table)
      .toArray()
      .map(({ key, value }) => [String(key), JSON.parse(String(value))]);
  }

  *scan(): Iterable<RowChange> {
    const query = `SELECT tbl, key, value FROM ledger WHERE (tbl, key) > (?, ?) ORDER BY tbl, key LIMIT ${ROWS_PER_PAGE}`;
    let last = { table: "", key: "" };
    for (;;) {
      const page = this.#storage.sql.exec(query, last.table, last.key).toArray();
      for (const { tbl, key, value } of page) {
        last = { table: String(tbl), key: String(key) };
        yield { ...last, value: JSON.parse(String(value)) };
      }
      if (page.length < ROWS_PER_PAGE) return;
    }
  }

  commit(changes: readonly RowChange[]): void {
    const { sql } = this.#storage;
    this.#storage.transactionSync(() => {
      for (const { table, key, value } of changes) {
        if (value === undefined) sql.exec("DELETE FROM ledger WHERE tbl = ? AND key = ?", table, key);
        else sql.exec("INSERT OR REPLACE INTO ledger VALUES (?, ?, ?)", table, key, JSON.stringify(value));
      }
    });
  }
}

/**
 * Takes all rows of an object, and returns the changes that bring it to the next format. It runs in every kind of object.
 * The rows are read as it goes, because together they may not fit in memory.
 */
type Migration = (rows: Iterable<RowChange>) => RowChange[];

/**
 * The first entry takes format 1 to format 2, and so on. Append one when rows that are already stored would otherwise
 * be misread, or when an older release could not parse what this one writes. A new table, or a new field with a default
 * in its schema, needs none. Never edit a released entry.
 */
export const MIGRATIONS: readonly Migration[] = [
  // Format 2 adds the write buffer. The rows of format 1 stay as they are.
  () => [],
  toFormat3,
];

const NEWER_FORMAT = "The edge's data is from a newer pi-tiller";

/** An error loses its class on the way from a Durable Object to the Worker, so this one is recognised by its message. */
export function isNewerFormatError(error: Error): boolean {
  return error.message.startsWith(NEWER_FORMAT);
}

/**
 * Each migration is committed in one transaction with its format number. After a crash, the rows are therefore wholly
 * in one format, and the next load goes on from there.
 */
export function migrate(store: ScannableStore, migrations: readonly Migration[]): void {
  const current = 1 + migrations.length;
  const setFormat = (value: number): RowChange => ({ table: CELLS, key: FORMAT_KEY, value });
  const stored = store.read(CELLS, FORMAT_KEY);
  if (stored === undefined) return store.commit([setFormat(current)]);
  if (typeof stored !== "number" || stored > current) {
    throw new Error(
      `${NEWER_FORMAT} (format ${JSON.stringify(stored)}; this one reads up to ${current}): update pi-tiller, and run \`tiller deploy\` if the edge is deployed.`,
    );
  }
  for (const [index, migration] of migrations.entries()) {
    if (index + 1 >= stored) store.commit([...migration(store.scan()), setFormat(index + 2)]);
  }
}
