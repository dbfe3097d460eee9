/**
 * `/move`. The Thread decides each step, and the Hub passes it to the source or the target as an order, on that machine's
 * control socket. An order is repeated until it has a report, so each must be safe to carry out twice.
 */
import * as v from "valibot";
import { defineContract } from "../../protocol/contract.ts";
import { count, id, line, longText, paths } from "../../protocol/fields.ts";

/** What a move can carry, before compression. */
export const MOVE_LIMIT_BYTES = 200 * 1024 * 1024;
export const PIECE_BYTES = 450_000;
/** Compression can add a little to data that is compressed already. */
export const PIECES_LIMIT = Math.ceil((MOVE_LIMIT_BYTES * 1.01) / PIECE_BYTES);
export const COMMITS_COMPARED = 400;

const commits = v.pipe(v.array(line), v.maxLength(COMMITS_COMPARED));

/** What the target needs to find the same project among its own. */
const projectEntries = {
  name: line,
  /** The project's folder within its repository. */
  prefix: longText,
  /** A sample of the thread's history. Two repositories that have any of these are taken to be the same. */
  commits,
  isSandboxed: v.boolean(),
  /** The worktree has a fork's code. */
  isUntrusted: v.boolean(),
};

/** The person may take files that a sandbox has written to a project that has no sandbox. */
const mayLeaveSandbox = v.boolean();
const archiveEntries = { pieces: v.pipe(count, v.maxValue(PIECES_LIMIT)), digest: line };

export const orderSchema = v.variant("step", [
  // The source says what the project is, and refuses a thread that is too large. Nothing changes.
  v.object({ step: v.literal("inspect") }),
  // The target looks for that project. Nothing changes.
  v.object({ step: v.literal("check"), ...projectEntries, mayLeaveSandbox }),
  // The source ends the session's process, and uploads all that the commits in `shared` do not cover.
  v.object({ step: v.literal("pack"), shared: commits }),
  // The target downloads that, and builds the thread's worktree and files. It is not yet the owner.
  v.object({ step: v.literal("receive"), project: line, ...archiveEntries, mayLeaveSandbox }),
  // The target is the owner. It keeps what it has received, and follows the thread's pull request.
  v.object({ step: v.literal("activate") }),
  // The source removes its copy.
  v.object({ step: v.literal("release") }),
  // The source is still the owner. Both machines stop, and the target removes what it has received.
  v.object({ step: v.literal("cancel") }),
]);
export type Order = v.InferOutput<typeof orderSchema>;
export type Step = Order["step"];
export type OrderOf<Name extends Step> = Extract<Order, { step: Name }>;

const names = v.object({ listed: paths, count });

export const leftBehindSchema = v.object({
  ignored: names,
  /** Uncommitted files that hold credentials. */
  secrets: names,
  processes: names,
  /** The source's folder for those of the files that exist nowhere else, or null if there are none. */
  keptIn: v.nullable(longText),
});
export type LeftBehind = v.InferOutput<typeof leftBehindSchema>;

export const reportSchema = v.variant("kind", [
  v.object({ kind: v.literal("inspected"), ...projectEntries }),
  v.object({ kind: v.literal("checked"), project: line, shared: commits }),
  v.object({ kind: v.literal("packed"), ...archiveEntries, left: leftBehindSchema }),
  // `missingBase` is the thread's base branch, if the target's repository has no branch of that name.
  v.object({
    kind: v.literal("received"),
    missingBase: v.nullable(line),
    hasLeftSandbox: v.boolean(),
    isSandboxed: v.optional(v.boolean(), true),
  }),
  v.object({ kind: v.literal("done") }),
  // `cause` follows the machine's name and a colon.
  v.object({ kind: v.literal("failed"), cause: longText }),
]);
export type Report = v.InferOutput<typeof reportSchema>;
export type ReportOf<Kind extends Report["kind"]> = Extract<Report, { kind: Kind }>;

export const contract = defineContract({
  queries: {
    /** `move` is higher for each later move of a thread. An order can take minutes, so its report is an event. */
    "move-order": { input: v.object({ move: count, order: orderSchema }), result: v.null(), answeredBy: "supervisor" },
  },
  machineEvents: {
    "move-report": v.object({
      threadId: id,
      move: count,
      step: v.picklist(orderSchema.options.map(({ entries }) => entries.step.literal)),
      report: reportSchema,
    }),
  },
  /** Asks that the run end after its current step. */
  requests: { "move-pause": v.object({}) },
  /** The run is about to end for that reason, and has more to do. */
  events: { "move-paused": v.object({}) },
});
export const { queries, machineEvents, requests, events } = contract;
