import { DatabaseSync } from "node:sqlite";

/** A Durable Object's SQL storage, in memory. `written` counts the rows written so far, and `text` has every value. */
export function newStorage() {
  const database = new DatabaseSync(":memory:");
  const exec = (query, ...values) => {
    const rows = database.prepare(query).all(...values);
    return { toArray: () => rows };
  };
  const written = () => database.prepare("SELECT total_changes() AS count").get().count;
  const text = () => JSON.stringify(database.prepare("SELECT value FROM ledger").all());
  return { sql: { exec }, transactionSync: (work) => work(), written, text };
}
