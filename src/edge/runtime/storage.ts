import { storedName, translateRow } from "../../protocol/format-names.ts";
import { CELLS, type RowStore } from "./ledger.ts";
import { migrate, MIGRATIONS } from "./migrations.ts";
import { SqliteStore, type SqlStorage } from "./sqlite.ts";
import { WriteBuffer } from "./write-buffer.ts";

/** Opens an object's storage and migrates it. The result takes and returns the code's names, not the stored ones. */
export function openStorage(storage: SqlStorage): RowStore {
  const store = new WriteBuffer(new SqliteStore(storage));
  migrate(store, MIGRATIONS);
  const storedKey = (table: string, key: string): string => (table === CELLS ? storedName(key) : key);
  return {
    read: (table, key) => translateRow(store.read(storedName(table), storedKey(table, key))),
    readAll: (table) => store.readAll(storedName(table)).map(([key, value]) => [key, translateRow(value)]),
    commit: (changes) =>
      store.commit(
        changes.map(({ table, key, value }) => ({
          table: storedName(table),
          key: storedKey(table, key),
          value: translateRow(value),
        })),
      ),
  };
}
