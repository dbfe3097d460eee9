/** The only part of the edge that the CLI may import. It runs in Node, not in workerd. */
/// <reference lib="esnext.typedarrays" />
import { InboxState } from "./conversation/state/inbox.ts";
import { openingsTable } from "./hub/openings.ts";
import { Ledger } from "./runtime/ledger.ts";
import { hasLedger, type SqlStorage } from "./runtime/sqlite.ts";
import { openStorage } from "./runtime/storage.ts";

export { commandDefinitions } from "./discord/registry.ts";

/** The part of `DatabaseSync` from `node:sqlite` that is used here. */
interface Database {
  exec(query: string): void;
  prepare(query: string): { all(...values: string[]): Record<string, unknown>[] };
}

/**
 * Counts the messages that have a receipt and that pi has not read, in one SQLite file of a local edge that is not
 * running. A file that is not one of our Durable Objects has none.
 */
export function countUnreadMessages(database: Database): number {
  const storage = asSqlStorage(database);
  if (!hasLedger(storage)) return 0;
  const ledger = new Ledger(openStorage(storage));
  return new InboxState(ledger).unread().length + openingsTable(ledger).all().length;
}

function asSqlStorage(database: Database): SqlStorage {
  return {
    sql: {
      exec(query, ...values) {
        const rows = database.prepare(query).all(...values);
        return { toArray: () => rows };
      },
    },
    // If `work` throws, closing the database rolls the transaction back.
    transactionSync(work): void {
      database.exec("BEGIN");
      work();
      database.exec("COMMIT");
    },
  };
}
