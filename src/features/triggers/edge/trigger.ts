/** A trigger is a stored prompt that runs when nobody asks, such as a schedule. These functions change nothing. */
import * as v from "valibot";
import { personSchema } from "../../../edge/conversation/message.ts";
import { targetSchema } from "../../../edge/conversation/placement.ts";
import { type Outcome, outcomeSchema } from "../../../protocol/message-state.ts";

/** For each kind. A trigger that has ended does not count. */
export const TRIGGERS_LIMIT = 200;
/** In dollars, for a day that begins at midnight UTC. */
export const DEFAULT_BUDGET = 5;
export const FAILURES_LIMIT = 3;
export const DAY_MS = 24 * 60 * 60_000;
const HISTORY_KEPT = 10;

/** `at` is when the run, or the first of `count` skipped runs, was due. The trigger's kind defines each `reason`. */
const entrySchema = v.variant("kind", [
  v.object({ kind: v.literal("skipped"), at: v.number(), count: v.number(), reason: v.string() }),
  v.object({ kind: outcomeSchema.entries.kind, at: v.number(), cause: v.string(), threadId: v.nullable(v.string()) }),
]);
type HistoryEntry = v.InferOutput<typeof entrySchema>;

/** The fields that every trigger has. The schema of each kind adds its own. */
export const triggerSchema = v.object({
  kind: v.string(),
  /** The number by which people know it. All kinds share one sequence. */
  id: v.number(),
  /** The id of the request that added it. Buttons carry this, because numbers start again on an edge with new storage. */
  key: v.string(),
  changedAt: v.number(),
  author: personSchema,
  prompt: v.string(),
  /** Each run continues the thread `channelId`, or else opens a new thread in that channel. `parentId` is null for a DM. */
  destination: v.object({ channelId: v.string(), parentId: v.nullable(v.string()), inThread: v.boolean() }),
  target: targetSchema,
  /** A trigger that lacks this was added before worktrees were the default, and keeps working in the project's folder. */
  defaultsToWorktree: v.optional(v.literal(true)),
  /** A `proposed` trigger waits for a person to confirm it. */
  state: v.picklist(["proposed", "active", "paused"]),
  /** 0 means no limit. What pi schedules during a trigger's run uses the budget of that trigger, its `payerId`. */
  budget: v.number(),
  payerId: v.optional(v.number()),
  spend: v.object({ day: v.number(), dollars: v.number() }),
  /** For each topic of notice that is posted at most once a day, the last day on which it was. */
  noticeDays: v.record(v.string(), v.number()),
  /** How many runs in a row have failed. */
  failures: v.number(),
  history: v.array(entrySchema),
});
export type Trigger = v.InferOutput<typeof triggerSchema>;

export type TriggerAction = "confirm" | "run" | "pause" | "resume" | "remove";

export interface TriggerChange {
  readonly action: TriggerAction;
  /** If a proposal has several Confirm buttons, the index of the one that was pressed. */
  readonly choice?: number | undefined;
}

/** A refusal's `cause` is Markdown that has the fix too, and quotes nothing that a person or a model wrote. */
export type TriggerResult<T extends Trigger = Trigger> = { readonly trigger: T } | { readonly cause: string };

export type ListedTrigger = Trigger & {
  /** The thread of its run in progress, or its channel while that thread is being opened. */
  readonly runningIn: string | null;
  readonly notes: readonly string[];
};

export function dayOf(time: number): number {
  return Math.floor(time / DAY_MS);
}

export function spentToday({ spend }: Trigger, now: number): number {
  return spend.day === dayOf(now) ? spend.dollars : 0;
}

/** Infinity if it has no budget. */
export function budgetLeft(trigger: Trigger, now: number): number {
  return trigger.budget === 0 ? Infinity : trigger.budget - spentToday(trigger, now);
}

export function withEntry<T extends Trigger>(trigger: T, entry: HistoryEntry): T {
  return { ...trigger, history: [...trigger.history, entry].slice(-HISTORY_KEPT) };
}

/** A stop is neither a failure nor a success. */
export function withOutcome(trigger: Trigger, { kind, cause }: Outcome, at: number, threadId: string | null): Trigger {
  const failures = kind === "failed" ? trigger.failures + 1 : kind === "stopped" ? trigger.failures : 0;
  const mustPause = kind === "refused" || kind === "gone" || failures >= FAILURES_LIMIT;
  return withEntry(
    { ...trigger, failures, state: mustPause ? "paused" : trigger.state },
    { kind, at, cause, threadId },
  );
}
