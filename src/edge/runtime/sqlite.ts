/** All of the edge's SQL. Every table of a ledger is a key range of one SQLite table, so no index adds billed rows. */
import type { RowChange, ScannableStore } from "./ledger.ts";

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
