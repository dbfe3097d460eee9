/**
 * The frames of a worker's two kinds of socket: one to each Thread, and the control socket to the Hub.
 * docs/internals/protocol.md describes the exchange.
 */
import * as v from "valibot";
import { jobSchema, payloadEntries, querySchema } from "./contract.ts";
import { decisionSchema } from "./dialogs.ts";
import { activitySchema, checkpointSchema, eventSchema, positionSchema } from "./events.ts";
import { count, id, longText, numericId } from "./fields.ts";

/** An edge and a worker with different numbers refuse each other. Raise it if a frame differs from the last release's. */
export const PROTOCOL_VERSION = 3;

/** The worker pings, and Cloudflare answers without waking the Durable Object. */
export const PING = "ping";
export const PONG = "pong";
export const PING_EVERY_MS = 15_000;
/** The edge gives up on a socket that has been silent for this long. */
export const SILENCE_LIMIT_MS = 40_000;

/** WebSocket close codes. */
export const CLOSE = {
  replaced: 4001,
  silent: 4002,
  badFrame: 4003,
  edgeError: 4004,
  revoked: 4005,
  drained: 4006,
} as const;

export const workerFrameSchema = v.variant("type", [
  // A stream is the events of one driver, numbered from 1. `first` is the number of the first event in this frame.
  // `isReady` stands for a `ready` frame right behind this one, which would cost the Thread another request and row.
  v.object({
    type: v.literal("events"),
    stream: id,
    first: count,
    events: v.array(eventSchema),
    isReady: v.optional(v.boolean()),
  }),
  // The worker has sent every event that the Thread lacked, and can take submissions.
  v.object({ type: v.literal("ready") }),
  // The worker is shutting down. The Thread submits no more, and closes with `drained` once all results are posted.
  v.object({ type: v.literal("draining") }),
  v.object({ type: v.literal("preview"), activity: activitySchema }),
  // The end of what a side task has printed so far.
  v.object({ type: v.literal("side-task-preview"), id, output: longText }),
]);
/** From a worker to a Thread. */
export type WorkerFrame = v.InferOutput<typeof workerFrameSchema>;

/** A file that a person attached to a message. The worker downloads it. */
export const attachmentSchema = v.object({ id: numericId, name: v.string(), size: count, url: v.string() });
export type Attachment = v.InferOutput<typeof attachmentSchema>;

/** `submit` and `stop` are requests. They share one sequence of numbers, by which the driver ignores a repeat. */
const submit = v.object({
  type: v.literal("submit"),
  requestNumber: count,
  session: count,
  id,
  text: v.string(),
  files: v.array(attachmentSchema),
  /** The text is `/NAME ARGUMENTS` of a skill, a template or an extension's command. No other text is run as one. */
  isInvocation: v.boolean(),
  job: v.nullable(jobSchema),
  /** The message was submitted before, to a driver that has since died. */
  isRetry: v.boolean(),
  /** The session file had at least this many entries. If it has fewer now, the worker says that history was lost. */
  knownEntries: count,
  /** The model to change to before pi gets the message, as it was typed. */
  model: v.optional(v.string()),
  /** The branch from which a thread that has no folder yet starts its worktree. */
  base: v.optional(v.string()),
  /** The issue, the pull request or the branch from which a thread that has no folder yet starts, as it was typed. */
  from: v.optional(v.string()),
  /** The length of the start of `text` that its author wrote. The rest is quoted material and notes for the model. */
  ownLength: v.optional(count),
  /** The run is stopped once it has spent this many dollars. A later message without one lifts the limit. */
  budget: v.optional(v.number()),
  /** A trigger, such as a schedule, has opened the thread for this message, so nobody may ever come back to it. */
  isUnattended: v.optional(v.boolean()),
  /** The message has an outsider's text, and must not run in a project that has neither a sandbox nor approvals. */
  needsGuard: v.optional(v.boolean()),
  /** pi cannot change a file from this message on, until one comes without it. */
  isReadOnly: v.optional(v.boolean()),
});
export type Submit = v.InferOutput<typeof submit>;

/**
 * `abort` ends the run. `clear` also closes the session. `recall` lets the run go on, and only takes back the messages
 * that pi has not begun to read.
 */
const stop = v.object({
  type: v.literal("stop"),
  requestNumber: count,
  mode: v.picklist(["recall", "abort", "clear"]),
  /**
   * A recall takes these back even if pi has begun to read them, unless they are in the session file by then. A side task
   * is stopped only if it is listed here.
   */
  withdraw: v.optional(v.array(id)),
});
export type Stop = v.InferOutput<typeof stop>;

/** The history that a new thread starts with: a fork, by the id of its job, or a session from pi's terminal. */
export const originSchema = v.variant("kind", [
  v.object({ kind: v.literal("fork"), id: numericId }),
  v.object({ kind: v.literal("terminal"), id: v.string() }),
]);
export type Origin = v.InferOutput<typeof originSchema>;

/** How the machine should set up a thread that is new to it. A null leaves that choice to the machine. */
const threadSetup = v.object({
  title: v.string(),
  project: v.nullable(v.string()),
  worktree: v.nullable(v.boolean()),
  origin: v.nullable(originSchema),
  /**
   * The thread was opened by a trigger from before worktrees were the default. It gets one only if a setting
   * asks for that.
   */
  defaultsToProjectFolder: v.optional(v.boolean()),
});
export type ThreadSetup = v.InferOutput<typeof threadSetup>;

/** The first frame on a socket. It says how far the Thread has got in the event stream and in the session file. */
const welcome = v.object({
  type: v.literal("welcome"),
  stream: v.nullable(id),
  cursor: count,
  session: count,
  position: positionSchema,
  setup: threadSetup,
  /** When the Thread last stored an event, and the number of its last request. */
  eventAt: count,
  lastRequest: count,
  /** The request number of a stop that has no answer yet. The Thread sends that stop when the worker is ready. */
  pendingStop: v.optional(count),
});
export type Welcome = v.InferOutput<typeof welcome>;

export const threadFrameSchema = v.variant("type", [
  welcome,
  v.object({ type: v.literal("decision"), dialog: count, decision: decisionSchema }),
  // The Thread has stored the events up to this number.
  v.object({ type: v.literal("ack"), cursor: count, checkpoint: checkpointSchema }),
  submit,
  stop,
  // A feature's request.
  v.object({ type: v.literal("feature"), ...payloadEntries }),
]);
/** From a Thread to a worker. */
export type ThreadFrame = v.InferOutput<typeof threadFrameSchema>;

/** In UTF-16 units. */
export const FRAME_LIMIT = 1_000_000;

export function encodeFrame(frame: object): string {
  return JSON.stringify(frame);
}

/** Returns null for data that is malformed, binary or too large. */
export function parseFrame<S extends v.GenericSchema>(schema: S, data: unknown): v.InferOutput<S> | null {
  if (typeof data !== "string" || data.length > FRAME_LIMIT) return null;
  try {
    return v.parse(schema, JSON.parse(data), { abortEarly: true });
  } catch {
    return null;
  }
}

export const hubFrameSchema = v.variant("type", [
  // Asks the worker to open a socket to each of these threads.
  v.object({ type: v.literal("attach"), threads: v.array(numericId) }),
  v.object({ type: v.literal("query"), number: count, query: querySchema }),
]);
/** From the Hub to a worker. */
export type HubFrame = v.InferOutput<typeof hubFrameSchema>;

export const machineFrameSchema = v.variant("type", [
  // The edge checks `queryResult` against the query's schema.
  v.object({ type: v.literal("query-result"), number: count, queryResult: v.unknown() }),
  v.object({ type: v.literal("query-error"), number: count, error: longText }),
  // One of a feature's `machineEvents`.
  v.object({ type: v.literal("feature"), ...payloadEntries }),
]);
/** From a worker to the Hub. */
export type MachineFrame = v.InferOutput<typeof machineFrameSchema>;
