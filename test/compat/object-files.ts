// Durable Objects as workerd keeps them in a home: one SQLite file for each object, and one for a class's alarms.
import { createHash, createHmac } from "node:crypto";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";

/** The same derivation as workerd's `idFromName`. The recorder finds the real files with it. */
export function locate(home, className, name) {
  const namespace = `pi-tiller-${className}`;
  const key = createHash("sha256").update(namespace).digest();
  const half = (data) => createHmac("sha256", key).update(data).digest().subarray(0, 16);
  const id = Buffer.concat([half(name), half(half(name))]).toString("hex");
  const folder = join(home, "edge", "do", namespace);
  return { id, folder, file: join(folder, `${id}.sqlite`), alarms: join(folder, "metadata.sqlite") };
}

function withDatabase(file, use) {
  const database = new DatabaseSync(file);
  try {
    return use(database);
  } finally {
    database.close();
  }
}

/** Replaces each write buffer among the rows of several objects with the rows that it holds. */
export function unbuffered(rows) {
  const isBuffer = ({ tbl, key }) => tbl === "cells" && key === "buffer";
  const buffered = rows
    .filter(isBuffer)
    .flatMap((buffer) => buffer.value.map(([tbl, key, value]) => ({ ...buffer, tbl, key, value })));
  const all = [...rows.filter((row) => !isBuffer(row)), ...buffered];
  return [...new Map(all.map((row) => [`${row.name} ${row.tbl} ${row.key}`, row])).values()];
}

/** The rows include the write buffer. Returns null for an object that has never stored anything. The edge must be stopped. */
export function readObject(home, className, name) {
  const { id, file, alarms } = locate(home, className, name);
  if (!existsSync(file)) return null;
  const rows = withDatabase(file, (database) => database.prepare("SELECT tbl, key, value FROM ledger").all());
  const query = "SELECT scheduled_time / 1000000 AS at FROM _cf_ALARM WHERE actor_id = ?";
  return {
    alarm: withDatabase(alarms, (database) => database.prepare(query).get(id)?.at),
    rows: rows.map(({ tbl, key, value }) => ({ tbl, key, value: JSON.parse(value) })),
  };
}

export function writeObject(home, className, name, { rows, alarm }) {
  const { id, folder, file, alarms } = locate(home, className, name);
  const nanoseconds = alarm && BigInt(alarm) * 1_000_000n;
  mkdirSync(folder, { recursive: true });
  withDatabase(file, (database) => {
    database.exec(`PRAGMA synchronous = OFF;
      CREATE TABLE ledger (tbl TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (tbl, key)) WITHOUT ROWID;
      CREATE TABLE _cf_METADATA (key INTEGER PRIMARY KEY, value BLOB)`);
    const insert = database.prepare("INSERT INTO ledger VALUES (?, ?, ?)");
    for (const { tbl, key, value } of rows) insert.run(tbl, key, JSON.stringify(value));
    if (alarm) database.prepare("INSERT INTO _cf_METADATA VALUES (1, ?)").run(nanoseconds);
  });
  if (!alarm) return;
  withDatabase(alarms, (database) => {
    database.exec(`PRAGMA synchronous = OFF;
      CREATE TABLE IF NOT EXISTS _cf_ALARM (actor_id TEXT PRIMARY KEY, scheduled_time INTEGER, actor_name TEXT) WITHOUT ROWID`);
    database.prepare("INSERT INTO _cf_ALARM VALUES (?, ?, ?)").run(id, nanoseconds, name);
  });
}
