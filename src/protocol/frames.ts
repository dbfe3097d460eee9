/** What the edge and a worker say to each other. docs/protocol.md describes the exchange. */
import * as v from "valibot";

export const PROTOCOL_VERSION = 1;

/** In UTF-16 units. An answer's piece fits a frame even if JSON escapes every character of it. */
export const FRAME_LIMIT = 1_000_000;
export const ANSWER_PIECE_LIMIT = 150_000;
export const LINE_LIMIT = 300;
export const DRAFT_LIMIT = 6_000;
/** In bytes. A multiple of three, so that pieces in base64 join to the whole in base64. */
export const FILE_PIECE_BYTES = 450_000;
/** In bytes: what any server lets a bot upload. */
export const UPLOAD_LIMIT = 10 * 1024 * 1024;
export const CAUSE_LIMIT = 1_000;
export const STEPS_SHOWN = 8;

/** The worker pings, and Cloudflare answers without waking the object. */
export const PING = "ping";
export const PONG = "pong";
export const PING_EVERY_MS = 15_000;
export const SILENCE_LIMIT_MS = 40_000;

export const CLOSE = { replaced: 4001, silent: 4002, badFrame: 4003, edgeFault: 4004 } as const;

const count = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
const id = v.pipe(v.string(), v.minLength(1), v.maxLength(64));
const line = v.pipe(v.string(), v.maxLength(LINE_LIMIT));
const cause = v.pipe(v.string(), v.maxLength(CAUSE_LIMIT));

/** Digits only: the id of a thread or an attachment becomes part of a file name on the machine. */
export const threadIdSchema = v.pipe(v.string(), v.regex(/^\d{1,20}$/));

/** A place in pi's session file: the number of an entry, and of a piece within it. */
const position = v.tuple([count, count]);
export type Position = v.InferOutput<typeof position>;
export const BEGINNING: Position = [0, 0];

export function isAfter(a: Position, b: Position): boolean {
  return a[0] > b[0] || (a[0] === b[0] && a[1] > b[1]);
}

/** What pi's session file proves. These events can be made again after a crash; the others cannot. */
const fact = v.variant("kind", [
  v.object({ kind: v.literal("read"), at: position, id }),
  v.object({
    kind: v.literal("answer"),
    at: position,
    pieces: count,
    text: v.pipe(v.string(), v.maxLength(ANSWER_PIECE_LIMIT)),
  }),
  // One piece of a file that pi sends. With no pieces, the file itself could not come.
  v.object({
    kind: v.literal("file"),
    at: position,
    pieces: count,
    path: cause,
    size: count,
    comment: cause,
    base64: v.pipe(v.string(), v.maxLength((FILE_PIECE_BYTES / 3) * 4)),
  }),
]);
export type Fact = v.InferOutput<typeof fact>;

/** A tool call, a retry or a compaction. `ms` is how long it took, and `tail` the end of a command's output. */
const step = v.object({
  tool: line,
  subject: line,
  state: v.picklist(["running", "done", "failed"]),
  ms: count,
  tail: line,
});
export type Step = v.InferOutput<typeof step>;

/** A run's latest steps, how many there were in all, and the words that pi is writing or last wrote between them. */
const activity = v.object({
  steps: v.pipe(v.array(step), v.maxLength(STEPS_SHOWN)),
  total: count,
  draft: v.pipe(v.string(), v.maxLength(DRAFT_LIMIT)),
});
export type Activity = v.InferOutput<typeof activity>;
export const NO_ACTIVITY: Activity = { steps: [], total: 0, draft: "" };

const outcome = v.variant("kind", [
  v.object({ kind: v.literal("done") }),
  v.object({ kind: v.literal("stopped") }),
  v.object({ kind: v.literal("failed"), cause }),
]);
export type Outcome = v.InferOutput<typeof outcome>;

/** What a run used. `cost` is in dollars, and `context` a percentage. */
const usage = v.object({ model: line, tokens: count, cost: v.number(), context: v.nullable(v.number()) });
export type Usage = v.InferOutput<typeof usage>;

const event = v.variant("kind", [
  ...fact.options,
  // Ends a new driver's replay of the file: whatever was submitted and is not read by now is not in pi.
  v.object({ kind: v.literal("recovered"), at: position, finished: v.boolean() }),
  v.object({ kind: v.literal("taken"), id }),
  v.object({ kind: v.literal("handled"), id }),
  v.object({ kind: v.literal("failed"), id, cause }),
  v.object({ kind: v.literal("run-started") }),
  v.object({ kind: v.literal("run-ended"), outcome, activity, usage: v.nullable(usage) }),
  v.object({ kind: v.literal("compacting"), active: v.boolean() }),
  // Whatever was submitted, is not read by now and is not among `kept`, is not in pi. Only a recall keeps any.
  v.object({ kind: v.literal("stopped"), order: count, kept: v.array(id) }),
  v.object({ kind: v.literal("warning"), cause }),
]);
export type WorkerEvent = v.InferOutput<typeof event>;

export const workerFrameSchema = v.variant("type", [
  // `first` numbers the first of these events within the stream. A stream is one driver's life, and starts at 1.
  v.object({ type: v.literal("events"), stream: id, first: count, events: v.array(event) }),
  v.object({ type: v.literal("ready") }),
  v.object({ type: v.literal("preview"), activity }),
]);
export type WorkerFrame = v.InferOutput<typeof workerFrameSchema>;

const attachment = v.object({ id: threadIdSchema, name: v.string(), size: count, url: v.string() });
export type Attached = v.InferOutput<typeof attachment>;

const submit = v.object({
  type: v.literal("submit"),
  order: count,
  session: count,
  id,
  text: v.string(),
  files: v.array(attachment),
  // A driver that is gone may have had this message already.
  again: v.boolean(),
});
export type Submit = v.InferOutput<typeof submit>;

/** `recall` takes back what pi has not begun to read, and lets the run go on. `clear` also closes the session. */
const stop = v.object({ type: v.literal("stop"), order: count, mode: v.picklist(["recall", "abort", "clear"]) });
export type Stop = v.InferOutput<typeof stop>;

export const threadFrameSchema = v.variant("type", [
  v.object({ type: v.literal("welcome"), stream: v.nullable(id), cursor: count, session: count, position }),
  v.object({ type: v.literal("ack"), cursor: count }),
  submit,
  stop,
]);
export type ThreadFrame = v.InferOutput<typeof threadFrameSchema>;

export const hubFrameSchema = v.object({ type: v.literal("attach"), threads: v.array(threadIdSchema) });
export type HubFrame = v.InferOutput<typeof hubFrameSchema>;

/** The frame, or null for anything that is not one. */
export function parseFrame<S extends v.GenericSchema>(schema: S, data: unknown): v.InferOutput<S> | null {
  const result = v.safeParse(v.pipe(v.string(), v.maxLength(FRAME_LIMIT), v.parseJson(), schema), data, {
    abortPipeEarly: true,
  });
  return result.success ? result.output : null;
}
