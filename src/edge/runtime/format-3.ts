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
      typeof inner === "string" && TAG_FIELDS.has(name)
        ? (TAGS.get(inner) ?? inner)
        : withButtonStyles(name, rename(inner)),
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

/** In format 3, a dialog holds a question of one of these kinds as a feature's name and data. */
const FEATURE_QUESTIONS = new Set(["install", "setup-failed", "protected-merge"]);

interface Dialog {
  readonly question: { readonly kind: string };
}

function upgradeDialog(dialog: Dialog): object {
  const { kind: name, ...data } = dialog.question;
  return FEATURE_QUESTIONS.has(name) ? { ...dialog, question: { kind: "feature", name, data } } : dialog;
}

function upgradeRow(table: string, key: string, value: unknown): unknown {
  if (table === "cells" && key === "record") return upgradeRecord(value as ThreadRecord);
  return table === "dialogs" ? upgradeDialog(value as Dialog) : value;
}

/** Format 2 stores only a button's action. These are the label and Discord's number for the style that each action had. */
const BUTTONS: Readonly<Record<string, readonly [string, number]>> = {
  stop: ["Stop", 4],
  interrupt: ["Interrupt and send", 2],
  run: ["Run", 1],
  edit: ["Edit", 2],
  discard: ["Discard", 2],
  commit: ["Commit", 1],
  push: ["Push", 2],
  merge: ["Merge", 3],
  "abort-merge": ["Abort merge", 4],
  "go-on": ["Continue", 1],
  drop: ["Go on without it", 2],
  "run-all": ["Run all", 1],
  "discard-all": ["Discard all", 2],
  yes: ["Yes", 3],
  no: ["No", 2],
  write: ["Answer", 1],
  cancel: ["Cancel", 2],
  previous: ["Previous", 2],
  next: ["Next", 2],
  once: ["Allow once", 3],
  always: ["Allow for this thread", 2],
  deny: ["Deny", 4],
  more: ["Go on", 1],
  halt: ["Stop here", 2],
  trust: ["Trust", 4],
  distrust: ["Never", 2],
  later: ["Not now", 2],
  answer: ["Use as the answer", 1],
  invoke: ["Run as a command", 1],
  "stop-process": ["Stop", 4],
  "list-processes": ["Refresh", 2],
  install: ["Install", 3],
  never: ["Never", 2],
  retry: ["Retry", 1],
  skip: ["Go on anyway", 2],
  unsandboxed: ["Run without the sandbox", 4],
  "bring-changes": ["Bring my changes", 1],
  "copy-env": ["Copy them", 1],
  "skip-env": ["Don't copy", 2],
  "pass-credential": ["Pass in the credential", 4],
  "discard-work": ["Remove anyway", 4],
  "stop-task": ["Stop", 4],
  undo: ["Undo", 2],
  redo: ["Redo", 2],
  diff: ["All changes", 2],
  review: ["Review", 1],
  "review-back": ["Back", 2],
  "review-next": ["Next", 1],
  comment: ["Comment", 2],
  revert: ["Revert file", 4],
  "open-pr": ["Open PR", 3],
  fix: ["Fix it", 1],
  "merge-pr": ["Merge PR", 3],
  threads: ["Refresh", 2],
  "clean-up": ["Clean up", 1],
  transcript: ["Edit", 2],
  "trigger-confirm": ["Confirm", 3],
  "trigger-resume": ["Resume", 1],
  "trigger-remove": ["Cancel", 2],
  triggers: ["Refresh", 2],
  "operation-write": ["Answer", 1],
  "operation-cancel": ["Cancel", 2],
  "live-check": ["Press me", 1],
};

function withButtonStyles(name: string, value: unknown): unknown {
  if ((name !== "buttons" && name !== "pageButtons") || !Array.isArray(value)) return value;
  return value.map((button: { readonly action: string; readonly label?: string }) => {
    const [label, style] = BUTTONS[button.action] ?? [button.action, 2];
    return { ...button, label: button.label ?? label, style };
  });
}

/** Format 2 keeps a Thread's reports about pi's schedules in one table with its reports of outcomes. */
function tableOf({ table, value }: RowChange): string {
  if (table === "hub-reports" && (value as { readonly kind: string }).kind !== "outcome") return "schedule-reports";
  return TABLES.get(table) ?? table;
}

/** A row that stays the same, such as a piece of a file, is neither kept in memory nor written again. */
export function toFormat3(rows: Iterable<RowChange>): RowChange[] {
  const changes: RowChange[] = [];
  for (const old of rows) {
    const table = tableOf(old);
    const key = table === "cells" ? (TABLES.get(old.key) ?? old.key) : old.key;
    const value = upgradeRow(table, key, rename(old.value));
    const hasMoved = table !== old.table || key !== old.key;
    if (hasMoved) changes.push({ ...old, value: undefined });
    if (hasMoved || JSON.stringify(value) !== JSON.stringify(old.value)) changes.push({ table, key, value });
  }
  return changes;
}
