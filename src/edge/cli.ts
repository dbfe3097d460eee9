/** The only part of the edge that the CLI may import. It runs in Node, not in workerd. */
/// <reference lib="esnext.typedarrays" />
import * as featureList from "../features/edge.ts";
import { SetupError } from "../protocol/settings.ts";
import { InboxState } from "./conversation/state/inbox.ts";
import { queueItemSchema } from "./discord/gateway/delivery-queue.ts";
import { postSchema } from "./discord/outbox/post.ts";
import { FeatureRegistry } from "./discord/registry.ts";
import { openingsTable } from "./hub/openings.ts";
import { Ledger } from "./runtime/ledger.ts";
import { hasLedger, isNewerFormatError, openStorage, type SqlStorage } from "./runtime/storage.ts";

export type { DiscordRequest, DiscordResult } from "./discord/api/requests.ts";
export type { MessageBody } from "./discord/render/body.ts";

const features = new FeatureRegistry(featureList);

export const { commandDefinitions } = features;

/** The part of `DatabaseSync` from `node:sqlite` that is used here. */
interface Database {
  exec(query: string): void;
  prepare(query: string): { all(...values: string[]): Record<string, unknown>[] };
}

/** Counts the messages that pi has not read, in a Thread's inbox, the Hub's openings or the Gateway's queue. */
export function countUnreadMessages(database: Database): number {
  return selectRows(database, (ledger) => [
    ...new InboxState(ledger, features.jobs).unread(),
    ...openingsTable(ledger).all(),
    ...ledger
      .table("queue", queueItemSchema)
      .all()
      .filter(({ kind }) => kind === "create"),
  ]).length;
}

/** Counts the posts and edits that Discord does not show yet. A missing reaction loses nothing. */
export function countUnsentPosts(database: Database): number {
  return selectRows(database, (ledger) =>
    ledger
      .table("posts", postSchema)
      .all()
      .filter(({ shown, to }) => !shown && to?.kind !== "reaction"),
  ).length;
}

/** Describes what people have set up in the storage, such as schedules. None of it moves to another edge. */
export function listLeftBehind(database: Database): string[] {
  return selectRows(database, (ledger) =>
    features.all.flatMap((feature) => feature.listLeftBehind?.(ledger, features) ?? []),
  );
}

/**
 * `database` is one SQLite file of a local edge that is not running. A file that is not one of our Durable Objects has
 * no rows. The file is not changed.
 */
function selectRows<Row>(database: Database, select: (ledger: Ledger) => Row[]): Row[] {
  const storage = asSqlStorage(database);
  if (!hasLedger(storage)) return [];
  // Opening the storage migrates it, and the rollback undoes that.
  database.exec("BEGIN");
  try {
    return select(new Ledger(openStorage(storage)));
  } catch (error) {
    throw error instanceof Error && isNewerFormatError(error) ? new SetupError(error.message) : error;
  } finally {
    database.exec("ROLLBACK");
  }
}

function asSqlStorage(database: Database): SqlStorage {
  return {
    sql: {
      exec(query, ...values) {
        const rows = database.prepare(query).all(...values);
        return { toArray: () => rows };
      },
    },
    transactionSync: (work) => work(),
  };
}
