/** All of the edge's SQL. Each of a ledger's tables is a range of one SQLite table, with no index to pay for. */
import { translateRow } from "../../protocol/format-names.ts";
import type { Change, Disk } from "./ledger.ts";

/** Raise this, with a migration below, when rows that are already stored would be misread. */
const STORAGE_FORMAT = 1;

export class SqliteDisk implements Disk {
  readonly #storage: DurableObjectStorage;

  constructor(storage: DurableObjectStorage) {
    this.#storage = storage;
    storage.sql.exec(
      `CREATE TABLE IF NOT EXISTS ledger (
         tbl TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (tbl, key)
       ) WITHOUT ROWID`,
    );
    const format = this.read("cells", "format");
    if (format === undefined) this.commit([{ table: "cells", key: "format", value: STORAGE_FORMAT }]);
    else if (format !== STORAGE_FORMAT) {
      throw new Error(`This data has format ${JSON.stringify(format)}, from a newer pi-tiller: update the edge.`);
    }
  }

  read(table: string, key: string): unknown {
    const [row] = this.#storage.sql
      .exec<{ value: string }>("SELECT value FROM ledger WHERE tbl = ? AND key = ?", table, key)
      .toArray();
    return row && translateRow(JSON.parse(row.value));
  }

  readAll(table: string): [string, unknown][] {
    return this.#storage.sql
      .exec<{ key: string; value: string }>("SELECT key, value FROM ledger WHERE tbl = ?", table)
      .toArray()
      .map(({ key, value }) => [key, translateRow(JSON.parse(value))]);
  }

  commit(changes: readonly Change[]): void {
    const { sql } = this.#storage;
    this.#storage.transactionSync(() => {
      for (const { table, key, value } of changes) {
        if (value === undefined) sql.exec("DELETE FROM ledger WHERE tbl = ? AND key = ?", table, key);
        else
          sql.exec("INSERT OR REPLACE INTO ledger VALUES (?, ?, ?)", table, key, JSON.stringify(translateRow(value)));
      }
    });
  }
}
