/** The stored objects of `tiller start`'s edge, while that is not running and the bot moves to or from a deployed one. */
import { existsSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import type { Home } from "../host/home.ts";
import { takeLock } from "../host/lock.ts";
import { SetupError } from "../protocol/settings.ts";

const UNREAD = `SELECT count(*) AS count FROM ledger
  WHERE tbl = 'openings' OR (tbl = 'inbox' AND value ->> '$.state.kind' IN ('waiting', 'submitted'))`;

function whileStopped<T>(home: Home, work: () => T): T {
  const unlock = takeLock(home.edgeLock);
  if (!unlock) throw new SetupError("`tiller start` is running, and two edges would both answer: stop it first.");
  try {
    return work();
  } finally {
    unlock();
  }
}

/** How many messages it has given a receipt for, and pi has not read. */
export function unreadInLocalEdge(home: Home): number {
  return whileStopped(home, () => {
    const names = existsSync(home.edgeData) ? readdirSync(home.edgeData, { recursive: true, encoding: "utf8" }) : [];
    return names
      .filter((name) => name.endsWith(".sqlite"))
      .reduce((all, name) => all + unreadIn(join(home.edgeData, name)), 0);
  });
}

function unreadIn(file: string): number {
  const database = new DatabaseSync(file);
  try {
    const isOurs = database.prepare("SELECT 1 FROM sqlite_master WHERE name = 'ledger'").get();
    return isOurs ? Number(database.prepare(UNREAD).get()?.count) : 0;
  } finally {
    database.close();
  }
}

/** It would catch up on all that was written since it last ran, which the deployed edge has run already. */
export function retireLocalEdge(home: Home): void {
  whileStopped(home, () => {
    if (!existsSync(home.edgeData)) return;
    rmSync(home.retiredEdgeData, { recursive: true, force: true });
    renameSync(home.edgeData, home.retiredEdgeData);
  });
}
