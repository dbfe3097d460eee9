/**
 * Accesses the storage of the local edge (the one that `tiller start` runs) while it is stopped. This is needed when
 * the bot moves to or from a deployed edge.
 */
import { existsSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { countUnreadMessages, countUnsentPosts, listLeftBehind } from "../edge/cli.ts";
import type { Home } from "../host/home.ts";
import { takeLock } from "../host/lock.ts";
import { SetupError } from "../protocol/settings.ts";

function whileStopped<T>(home: Home, action: () => T): T {
  const unlock = takeLock(home.edgeLock);
  if (!unlock) throw new SetupError("`tiller start` is running, and two edges would both answer: stop it first.");
  try {
    return action();
  } finally {
    unlock();
  }
}

/** Counts the messages that the local edge has stored and that pi has not read. */
export function countUnreadInLocalEdge(home: Home): number {
  return sumOverObjects(home, countUnreadMessages);
}

/** Counts the posts and edits that the local edge has not yet made in Discord. */
export function countUnsentInLocalEdge(home: Home): number {
  return sumOverObjects(home, countUnsentPosts);
}

/** Describes what people have set up on the local edge, such as schedules, which a deployed edge will not have. */
export function listLeftInLocalEdge(home: Home): string[] {
  return readObjects(home, listLeftBehind).flat();
}

function sumOverObjects(home: Home, count: (database: DatabaseSync) => number): number {
  return readObjects(home, count).reduce((all, each) => all + each, 0);
}

function readObjects<T>(home: Home, read: (database: DatabaseSync) => T): T[] {
  return whileStopped(home, () => {
    const names = existsSync(home.edgeData) ? readdirSync(home.edgeData, { recursive: true, encoding: "utf8" }) : [];
    return names
      .filter((name) => name.endsWith(".sqlite"))
      .map((name) => readDatabase(join(home.edgeData, name), read));
  });
}

function readDatabase<T>(file: string, read: (database: DatabaseSync) => T): T {
  const database = new DatabaseSync(file);
  try {
    return read(database);
  } finally {
    database.close();
  }
}

/**
 * Moves the local edge's storage aside. With its old storage, the local edge would catch up on every message written
 * since it last ran, and run again what the deployed edge has already run.
 */
export function archiveLocalEdge(home: Home): void {
  whileStopped(home, () => {
    if (!existsSync(home.edgeData)) return;
    rmSync(home.retiredEdgeData, { recursive: true, force: true });
    renameSync(home.edgeData, home.retiredEdgeData);
  });
}
