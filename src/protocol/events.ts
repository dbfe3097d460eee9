/** The events by which a worker tells a Thread what happens in its session. They are numbered, and applied once. */
import * as v from "valibot";
import { createPayload, type DataOf, payloadEntries, type PayloadType } from "./contract.ts";
import { questionSchema } from "./dialogs.ts";
import { count, dollars, id, line, longText, numericId, textUpTo } from "./fields.ts";

/** In UTF-16 units. A piece of this size fits a frame even if JSON escapes every character of it. */
export const ANSWER_PIECE_LIMIT = 150_000;
export const DRAFT_LIMIT = 6_000;
export const NOTICE_LIMIT = 6_000;
/** A multiple of three, so that the pieces' base64 strings join to the base64 of the whole file. */
export const FILE_PIECE_BYTES = 450_000;
/** In bytes: the size that every Discord server lets a bot upload. */
export const UPLOAD_LIMIT = 10 * 1024 * 1024;
export const STEPS_SHOWN = 8;

const base64 = textUpTo((FILE_PIECE_BYTES / 3) * 4);

/** A place in pi's session file: the number of an entry, and of a piece within that entry. */
export const positionSchema = v.tuple([count, count]);
export type Position = v.InferOutput<typeof positionSchema>;
export const START_POSITION: Position = [0, 0];

export function isAfter(a: Position, b: Position): boolean {
  return a[0] > b[0] || (a[0] === b[0] && a[1] > b[1]);
}

/**
 * How far a Thread had got when it last stored an event, at the time `at`. The worker keeps the latest, and so notices a
 * Thread whose storage was restored from a backup.
 */
export const checkpointSchema = v.object({ at: count, session: count, position: positionSchema });
export type Checkpoint = v.InferOutput<typeof checkpointSchema>;

/** A message that pi has read, or that a job or an extension has handled. */
export const doneMessageSchema = v.object({ id, wasRead: v.boolean() });
export type DoneMessage = v.InferOutput<typeof doneMessageSchema>;

/** How many ids of messages that pi is done with are remembered beyond the current session. */
export const IDS_REMEMBERED = 500;

/** Events that are derived from pi's session file. Only these can be sent again after the worker has crashed. */
const recordedEvent = v.variant("kind", [
  // The message with this id is in the session file.
  v.object({ kind: v.literal("read"), at: positionSchema, id }),
  // One piece of an answer. With `isFinal`, the model has ended its turn with that answer.
  v.object({
    kind: v.literal("answer"),
    at: positionSchema,
    pieces: count,
    text: textUpTo(ANSWER_PIECE_LIMIT),
    isFinal: v.optional(v.boolean()),
  }),
  // One piece of a file that pi sends. If `pieces` is 0, the file is too large or gone, and only its path is known.
  v.object({
    kind: v.literal("file"),
    at: positionSchema,
    pieces: count,
    path: longText,
    size: count,
    comment: longText,
    /** Secrets are hidden in it. */
    hasHidden: v.optional(v.boolean()),
    base64,
  }),
  // A feature's event that follows from an entry.
  v.object({ kind: v.literal("feature-entry"), at: positionSchema, ...payloadEntries }),
]);
export type RecordedEvent = v.InferOutput<typeof recordedEvent>;

/** A tool call, a retry or a compaction. `ms` is how long it took, and `tail` is the end of a command's output. */
const step = v.object({
  tool: line,
  subject: line,
  state: v.picklist(["running", "done", "failed"]),
  ms: count,
  tail: line,
});
export type Step = v.InferOutput<typeof step>;

/** What a run's progress message shows. */
export const activitySchema = v.object({
  /** The latest steps. */
  steps: v.pipe(v.array(step), v.maxLength(STEPS_SHOWN)),
  /** The number of steps in the whole run. */
  total: count,
  /** The text that pi is writing, or last wrote between two steps. */
  draft: textUpTo(DRAFT_LIMIT),
  /** What extensions show in pi's status line and widgets. */
  status: line,
});
export type Activity = v.InferOutput<typeof activitySchema>;
export const NO_ACTIVITY: Activity = { steps: [], total: 0, draft: "", status: "" };

/**
 * The ways in which a run can end without a complete answer. The worker classifies a run, and the edge offers a way on.
 */
const FAILURE_REASONS = [
  // The model ended its turn with no text, reached its limit on output, or was left in the middle of its work.
  "empty",
  "cut-off",
  "unfinished",
  // The provider's errors.
  "login",
  "billing",
  "usage-limit",
  "rate-limit",
  "server",
  "network",
  "model",
  "too-long",
  "refused",
  "unknown",
] as const;
export type FailureReason = (typeof FAILURE_REASONS)[number];

const runOutcome = v.variant("kind", [
  v.object({ kind: v.literal("done") }),
  v.object({ kind: v.literal("stopped") }),
  // `cause` has the fix too. `waitMs` is how long the provider asks to wait.
  v.object({
    kind: v.literal("failed"),
    cause: longText,
    reason: v.picklist(FAILURE_REASONS),
    waitMs: v.optional(count),
  }),
]);
export type RunOutcome = v.InferOutput<typeof runOutcome>;

/** What a run used. `cost` is in dollars, and `context` is the percentage of the context window that is full. */
const usage = v.object({ model: line, tokens: count, cost: v.number(), context: v.nullable(v.number()) });
export type Usage = v.InferOutput<typeof usage>;

/** What `/status` shows. `spent` and `cap` cover all of the thread's sessions, and a cap of 0 means no cap. */
export const sessionInfoSchema = v.object({
  project: line,
  branch: v.nullable(line),
  hasWorktree: v.boolean(),
  /** The branch that the worktree started from. It has the remote's name before it if it was fetched for that. */
  startedFrom: v.optional(line),
  /** `unavailable` means that it cannot start, and that the owner has let the project run without it. */
  sandbox: v.picklist(["on", "off", "unavailable"]),
  /** The machine serves more projects than this one. */
  hasOtherProjects: v.boolean(),
  model: line,
  thinking: line,
  context: v.nullable(v.number()),
  spent: dollars,
  /** What the thread has spent on the machine's current day, and the time at which that day ends. */
  today: v.object({ spent: dollars, endsAt: count }),
  cap: dollars,
  status: line,
});
export type SessionInfo = v.InferOutput<typeof sessionInfoSchema>;

/** Events that only inform. They change the state of no message and no run. */
const infoEvent = v.variant("kind", [
  v.object({ kind: v.literal("warning"), cause: longText }),
  // An extension's notification.
  v.object({ kind: v.literal("notice"), text: textUpTo(NOTICE_LIMIT) }),
  v.object({ kind: v.literal("session-info"), sessionInfo: sessionInfoSchema }),
  // Another thread has a run in progress in the same folder.
  v.object({ kind: v.literal("folder-shared"), otherThreadId: numericId }),
  // An extension has named the session, and the thread is renamed to match.
  v.object({ kind: v.literal("session-name"), name: line }),
  v.object({ kind: v.literal("feature"), ...payloadEntries }),
]);
export type InfoEvent = v.InferOutput<typeof infoEvent>;

export function createEvent<Type extends PayloadType>(type: Type, data: DataOf<Type>): InfoEvent {
  return { kind: "feature", ...createPayload(type, data) };
}

export const eventSchema = v.variant("kind", [
  ...infoEvent.options,
  ...recordedEvent.options,
  // The worker has replayed the session file, on attaching or after the session's process died. So
  // pi has no submitted message that is not reported read by now.
  // `finished` says that the file ends in a complete answer.
  v.object({ kind: v.literal("recovered"), at: positionSchema, finished: v.boolean() }),
  // pi has started a run with the message, or has put it in its steering queue.
  v.object({ kind: v.literal("taken"), id }),
  // A job or an extension dealt with the message, and no model saw it. The job's contract has the schema of `result`.
  // With `isStopped`, a stop ended it. With `isRepeat`, pi had read this id before, so nothing was done.
  v.object({
    kind: v.literal("handled"),
    id,
    result: v.optional(v.unknown()),
    isStopped: v.optional(v.boolean()),
    isRepeat: v.optional(v.boolean()),
  }),
  // With `isFinal`, it would fail in the same way if it were sent again.
  v.object({ kind: v.literal("failed"), id, cause: longText, isFinal: v.optional(v.boolean()) }),
  // One piece of the file that the job's result, which follows, names.
  v.object({ kind: v.literal("upload"), id, piece: count, base64 }),
  v.object({ kind: v.literal("asked"), dialog: count, question: questionSchema }),
  v.object({ kind: v.literal("closed"), dialog: count, how: v.picklist(["answered", "withdrawn", "stopped"]) }),
  // The session was handed off to pi's terminal by `tiller open`, or has come back.
  v.object({ kind: v.literal("handoff"), active: v.boolean() }),
  // The machine has as many sessions as it may, so the submitted message waits for one of them to end. With
  // `isDiskFull`, it waits for free space instead, and with `needsLogin` for a login to a model provider.
  v.object({
    kind: v.literal("at-capacity"),
    active: v.boolean(),
    isDiskFull: v.optional(v.boolean()),
    needsLogin: v.optional(v.boolean()),
  }),
  // The Thread has forgotten what it stored up to `checkpoint`.
  v.object({ kind: v.literal("rewound"), checkpoint: checkpointSchema, done: v.array(doneMessageSchema) }),
  v.object({ kind: v.literal("run-started") }),
  v.object({ kind: v.literal("run-ended"), outcome: runOutcome, activity: activitySchema, usage: v.nullable(usage) }),
  v.object({ kind: v.literal("compacting"), active: v.boolean() }),
  // Answers a `stop` frame. Of the submitted messages, pi still has only those in `kept`: side tasks, and what a recall left.
  v.object({ kind: v.literal("stopped"), requestNumber: count, kept: v.array(id) }),
]);
export type WorkerEvent = v.InferOutput<typeof eventSchema>;
