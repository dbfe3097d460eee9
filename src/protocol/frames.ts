/** What the edge and a worker say to each other. docs/protocol.md describes the exchange. */
import * as v from "valibot";
import { questionSchema, rulingSchema } from "./dialogs.ts";
import { cause, count, dollars, id, line, textUpTo, threadIdSchema } from "./fields.ts";
import { jobSchema, reportSchema } from "./jobs.ts";

export const PROTOCOL_VERSION = 1;

/** In UTF-16 units. An answer's piece fits a frame even if JSON escapes every character of it. */
export const FRAME_LIMIT = 1_000_000;
export const ANSWER_PIECE_LIMIT = 150_000;
export const DRAFT_LIMIT = 6_000;
/** In bytes. A multiple of three, so that pieces in base64 join to the whole in base64. */
export const FILE_PIECE_BYTES = 450_000;
/** In bytes: what any server lets a bot upload. */
export const UPLOAD_LIMIT = 10 * 1024 * 1024;
export const NOTICE_LIMIT = 6_000;
export const STEPS_SHOWN = 8;

/** The worker pings, and Cloudflare answers without waking the object. */
export const PING = "ping";
export const PONG = "pong";
export const PING_EVERY_MS = 15_000;
export const SILENCE_LIMIT_MS = 40_000;

export const CLOSE = {
  replaced: 4001,
  silent: 4002,
  badFrame: 4003,
  edgeFault: 4004,
  revoked: 4005,
  left: 4006,
} as const;

const base64 = textUpTo((FILE_PIECE_BYTES / 3) * 4);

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
    base64,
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
  draft: textUpTo(DRAFT_LIMIT),
  /** What extensions show in pi's status line and widgets. */
  status: line,
});
export type Activity = v.InferOutput<typeof activity>;
export const NO_ACTIVITY: Activity = { steps: [], total: 0, draft: "", status: "" };

const outcome = v.variant("kind", [
  v.object({ kind: v.literal("done") }),
  v.object({ kind: v.literal("stopped") }),
  v.object({ kind: v.literal("failed"), cause }),
]);
export type Outcome = v.InferOutput<typeof outcome>;

/** What a run used. `cost` is in dollars, and `context` a percentage. */
const usage = v.object({ model: line, tokens: count, cost: v.number(), context: v.nullable(v.number()) });
export type Usage = v.InferOutput<typeof usage>;

/** Where and how a thread works. `spent` and `cap` are the whole thread's, and a cap of 0 is none. */
const about = v.object({
  project: line,
  branch: v.nullable(line),
  hasWorktree: v.boolean(),
  /** The machine serves other projects too. */
  isOneOfMany: v.boolean(),
  model: line,
  thinking: line,
  context: v.nullable(v.number()),
  spent: dollars,
  cap: dollars,
  status: line,
});
export type About = v.InferOutput<typeof about>;

/** What the worker has to tell that is no part of a message's way. */
const news = v.variant("kind", [
  v.object({ kind: v.literal("warning"), cause }),
  v.object({ kind: v.literal("notice"), text: textUpTo(NOTICE_LIMIT) }),
  v.object({ kind: v.literal("about"), about }),
  // Another thread is at work in the same folder.
  v.object({ kind: v.literal("crowded"), other: threadIdSchema }),
]);
export type News = v.InferOutput<typeof news>;

const event = v.variant("kind", [
  ...news.options,
  ...fact.options,
  // Ends a new driver's replay of the file: whatever was submitted and is not read by now is not in pi.
  v.object({ kind: v.literal("recovered"), at: position, finished: v.boolean() }),
  v.object({ kind: v.literal("taken"), id }),
  v.object({ kind: v.literal("handled"), id, report: v.optional(reportSchema) }),
  // A piece of the file that the next report names.
  v.object({ kind: v.literal("upload"), id, piece: count, base64 }),
  v.object({ kind: v.literal("asked"), dialog: count, question: questionSchema }),
  v.object({ kind: v.literal("closed"), dialog: count, how: v.picklist(["answered", "withdrawn", "stopped"]) }),
  // The session is open in pi's terminal, or is back.
  v.object({ kind: v.literal("lent"), active: v.boolean() }),
  v.object({ kind: v.literal("failed"), id, cause }),
  v.object({ kind: v.literal("run-started") }),
  v.object({ kind: v.literal("run-ended"), outcome, activity, usage: v.nullable(usage) }),
  v.object({ kind: v.literal("compacting"), active: v.boolean() }),
  // Whatever was submitted, is not read by now and is not among `kept`, is not in pi. Only a recall keeps any.
  v.object({ kind: v.literal("stopped"), order: count, kept: v.array(id) }),
]);
export type WorkerEvent = v.InferOutput<typeof event>;

export const workerFrameSchema = v.variant("type", [
  // `first` numbers the first of these events within the stream. A stream is one driver's life, and starts at 1.
  v.object({ type: v.literal("events"), stream: id, first: count, events: v.array(event) }),
  v.object({ type: v.literal("ready") }),
  // The worker is shutting down. The Thread submits no more, and closes with `left` once all is done and posted.
  v.object({ type: v.literal("leaving") }),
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
  // The text is `/NAME ARGUMENTS` of a skill, a template or an extension's command. Other text is never taken for one.
  invokes: v.boolean(),
  job: v.nullable(jobSchema),
  // A driver that is gone may have had this message already.
  again: v.boolean(),
});
export type Submit = v.InferOutput<typeof submit>;

/** `recall` takes back what pi has not begun to read, and lets the run go on. `clear` also closes the session. */
const stop = v.object({ type: v.literal("stop"), order: count, mode: v.picklist(["recall", "abort", "clear"]) });
export type Stop = v.InferOutput<typeof stop>;

/** The history that a thread begins with: a fork job's, by that job's id, or that of a session of pi's terminal. */
const origin = v.variant("kind", [
  v.object({ kind: v.literal("fork"), id: threadIdSchema }),
  v.object({ kind: v.literal("terminal"), id: v.string() }),
]);
export type Origin = v.InferOutput<typeof origin>;

/** How a thread that is new to the machine is to be set up. Null leaves the choice to the machine. */
const setup = v.object({
  title: v.string(),
  project: v.nullable(v.string()),
  worktree: v.nullable(v.boolean()),
  origin: v.nullable(origin),
});
export type Setup = v.InferOutput<typeof setup>;

export const threadFrameSchema = v.variant("type", [
  v.object({ type: v.literal("welcome"), stream: v.nullable(id), cursor: count, session: count, position, setup }),
  v.object({ type: v.literal("ruling"), dialog: count, ruling: rulingSchema }),
  v.object({ type: v.literal("ack"), cursor: count }),
  submit,
  stop,
]);
export type ThreadFrame = v.InferOutput<typeof threadFrameSchema>;

/** The frame, or null for anything that is not one. */
export function parseFrame<S extends v.GenericSchema>(schema: S, data: unknown): v.InferOutput<S> | null {
  const result = v.safeParse(v.pipe(v.string(), v.maxLength(FRAME_LIMIT), v.parseJson(), schema), data, {
    abortPipeEarly: true,
  });
  return result.success ? result.output : null;
}
