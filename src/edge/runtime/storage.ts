import type { RowStore } from "./ledger.ts";
import { migrate, MIGRATIONS } from "./migrations.ts";
import { SqliteStore, type SqlStorage } from "./sqlite.ts";
import { WriteBuffer } from "./write-buffer.ts";

/** Opens an object's storage and migrates it. */
export function openStorage(storage: SqlStorage): RowStore {
  const store = new WriteBuffer(new SqliteStore(storage));
  migrate(store, MIGRATIONS);
  return store;
}
