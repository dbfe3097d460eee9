/**
 * The migration from storage format 2 to 3. Formats 1 and 2 have names of their own for some tables, fields and tags, and
 * format 3 has the names that the code used when this was written.
 *
 * This file describes data that released versions wrote. It must not follow later changes, so it imports no schema.
 */
import type { RowChange } from "./ledger.ts";

/** Each entry is `nameInFormat2: nameInFormat3`. These also apply to the keys of the table `cells`. */
const TABLES = new Map(
  Object.entries({
    defaults: "channel-defaults",
    gaps: "backfills",
    head: "record",
    heard: "plain-messages",
    orphans: "revocations",
    ours: "subscriptions",
    seen: "responses",
    wanting: "attach-requests",
  }),
);

/** Property names, at any depth. */
const FIELDS = bothWays({
  about: "sessionInfo",
  again: "isRetry",
  away: "offlineMachine",
  awayNotice: "offlineNoticeKey",
  cameAt: "receivedAt",
  choices: "queryResult",
  hasLeft: "isInFlight",
  hasToldOfReactions: "hasWarnedOfReactions",
  heardFloor: "prunedUpTo",
  instead: "fallback",
  invokes: "isInvocation",
  isLeaving: "isDraining",
  isLent: "isInTerminal",
  isOneOfMany: "hasOtherProjects",
  isOthers: "hasOutsideChanges",
  isPost: "isForumPost",
  letter: "firstMessage",
  life: "lifecycle",
  link: "socket",
  listening: "subscription",
  look: "shownStatus",
  messages: "messageCount",
  obstacle: "failure",
  order: "requestNumber",
  orders: "requestCount",
  other: "otherThreadId",
  place: "channelStatus",
  plainIn: "plainChannelId",
  report: "result",
  ruling: "decision",
  runs: "runCount",
  seat: "assignment",
  told: "isConfirmed",
  verdict: "button",
  want: "attachRequest",
  what: "queryName",
  wish: "placement",
});

/** The values of the properties in `TAG_FIELDS`. */
const TAGS = bothWays({
  about: "session-info",
  adrift: "reassignable",
  away: "disconnected",
  choices: "query-result",
  crowded: "folder-shared",
  "cut-off": "blocked",
  leaving: "draining",
  lent: "handoff",
  ruling: "decision",
  suggest: "query",
  wake: "system",
});
const TAG_FIELDS = new Set(["type", "kind", "phase", "revoked"]);

/** Format 2 exchanges the two names of a pair: a field that the code calls `messages` is stored as `messageCount`. */
function bothWays(pairs: Readonly<Record<string, string>>): ReadonlyMap<string, string> {
  return new Map(Object.entries(pairs).flatMap(([a, b]) => [[a, b] as const, [b, a] as const]));
}

function rename(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(rename);
  return Object.fromEntries(
    Object.entries(value).map(([name, inner]: [string, unknown]) => [
      FIELDS.get(name) ?? name,
      typeof inner === "string" && TAG_FIELDS.has(name) ? (TAGS.get(inner) ?? inner) : rename(inner),
    ]),
  );
}

interface ThreadRecord {
  readonly socket?: object;
  readonly sessionInfo?: object | null;
}

/** Drops the list of what the worker could receive, and adds the day's spend, which not every worker reported. */
function upgradeRecord({ socket, sessionInfo, ...rest }: ThreadRecord): object {
  return {
    ...rest,
    socket: socket && { ...socket, capabilities: undefined },
    sessionInfo: sessionInfo && { today: { spent: 0, endsAt: 0 }, ...sessionInfo },
  };
}

/** A row that stays the same, such as a piece of a file, is neither kept in memory nor written again. */
export function toFormat3(rows: Iterable<RowChange>): RowChange[] {
  const changes: RowChange[] = [];
  for (const old of rows) {
    const table = TABLES.get(old.table) ?? old.table;
    const key = table === "cells" ? (TABLES.get(old.key) ?? old.key) : old.key;
    const renamed = rename(old.value);
    const value = table === "cells" && key === "record" ? upgradeRecord(renamed as ThreadRecord) : renamed;
    const hasMoved = table !== old.table || key !== old.key;
    if (hasMoved) changes.push({ ...old, value: undefined });
    if (hasMoved || JSON.stringify(value) !== JSON.stringify(old.value)) changes.push({ table, key, value });
  }
  return changes;
}
