/** A trigger is a schedule or a hook: a stored prompt that runs when nobody asks. These functions change nothing. */
import * as v from "valibot";
import type { Outcome } from "../../../protocol/sending.ts";
import { nextSlot, slotsBetween, timingSchema } from "../../../protocol/timing.ts";
import { personSchema } from "../../conversation/message.ts";
import { targetSchema } from "../../conversation/placement.ts";

/** For schedules and for hooks each. A schedule that has no slot left does not count. */
export const TRIGGERS_LIMIT = 200;
/** In dollars, for a day that begins at midnight UTC. */
export const DEFAULT_BUDGET = 5;
export const FAILURES_LIMIT = 3;
export const DAY_MS = 24 * 60 * 60_000;
const HISTORY_KEPT = 10;

/**
 * A slot is `merged` into one late run, or passes while the trigger is `paused`, its `budget` is spent, or the run before
 * it is still going (`overlap`) or waits for a machine that is `offline`.
 */
const SKIP_REASONS = ["merged", "paused", "budget", "overlap", "offline"] as const;
export type SkipReason = (typeof SKIP_REASONS)[number];

/** `at` is when the run, or the first of `count` skipped slots, was due. */
const entrySchema = v.variant("kind", [
  v.object({ kind: v.literal("skipped"), at: v.number(), count: v.number(), reason: v.picklist(SKIP_REASONS) }),
  v.object({
    kind: v.picklist(["done", "quiet", "stopped", "failed", "refused", "gone"]),
    at: v.number(),
    cause: v.string(),
    threadId: v.nullable(v.string()),
  }),
]);
export type HistoryEntry = v.InferOutput<typeof entrySchema>;

/** Each run continues the thread `channelId`, or else opens a new thread in that channel. `parentId` is null for a DM. */
const destinationSchema = v.object({ channelId: v.string(), parentId: v.nullable(v.string()), inThread: v.boolean() });
export type Destination = v.InferOutput<typeof destinationSchema>;

const common = {
  /** The number by which people know it. */
  id: v.number(),
  /** The id of the request that added it. Buttons carry this, because numbers start again on an edge with new storage. */
  key: v.string(),
  changedAt: v.number(),
  author: personSchema,
  prompt: v.string(),
  destination: destinationSchema,
  target: targetSchema,
  /** A trigger that lacks this was added before worktrees were the default, and keeps working in the project's folder. */
  defaultsToWorktree: v.optional(v.literal(true)),
  /** A `proposed` trigger waits for a person to confirm it. */
  state: v.picklist(["proposed", "active", "paused"]),
  /** 0 means no limit. What pi schedules during a trigger's run uses the budget of that trigger, its `payerId`. */
  budget: v.number(),
  payerId: v.optional(v.number()),
  spend: v.object({ day: v.number(), dollars: v.number() }),
  /** For each of these notices, the last day on which it was posted. */
  noticeDays: v.object({
    budget: v.optional(v.number()),
    flood: v.optional(v.number()),
    overlap: v.optional(v.number()),
  }),
  /** How many runs in a row have failed. */
  failures: v.number(),
  history: v.array(entrySchema),
};

export const triggerSchema = v.variant("kind", [
  v.object({
    ...common,
    kind: v.literal("schedule"),
    timing: timingSchema,
    /** The first slot that has been neither run nor skipped. It is null if there is none. */
    nextAt: v.nullable(v.number()),
    /** Its time can mean each of these. It stays `proposed`, with the first as its `timing`, until a person chooses. */
    readings: v.optional(v.array(timingSchema)),
  }),
  v.object({
    ...common,
    kind: v.literal("hook"),
    /** The last part of its URL. */
    hookId: v.string(),
    secret: v.string(),
    filter: v.array(v.string()),
    /** The owner has agreed that it may run with neither a sandbox nor approvals. */
    isRiskAccepted: v.boolean(),
    /** The ids of the stored deliveries that have yet to run, oldest first. */
    queue: v.array(v.string()),
  }),
]);
export type Trigger = v.InferOutput<typeof triggerSchema>;
export type Schedule = Extract<Trigger, { kind: "schedule" }>;
export type Hook = Extract<Trigger, { kind: "hook" }>;

/** What the Hub says about a trigger without being asked. `mentionId` gets a push notification. */
export type TriggerNotice = { readonly mentionId: string | null } & (
  | { readonly kind: "added" | "cancelled" | "missed" | "budget" | "flood" | "unguarded"; readonly trigger: Trigger }
  | { readonly kind: "paused" | "not-run"; readonly trigger: Trigger; readonly cause: string }
  | { readonly kind: "not-added"; readonly channelId: string; readonly cause: string; readonly prompt: string }
);

/** A secret that the edge made, in the form that Standard Webhooks gives to a key. Any other is returned as it is. */
export function signingTokenOf(secret: string): string {
  if (!/^(?:[\da-f]{2})+$/.test(secret)) return secret;
  return `whsec_${btoa(secret.replace(/../g, (byte) => String.fromCharCode(parseInt(byte, 16))))}`;
}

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

export function hasEnded(trigger: Trigger): boolean {
  return trigger.kind === "schedule" && trigger.nextAt === null;
}

/** Slots that are skipped one after another for the same reason share an entry. */
export function withSkipped<T extends Trigger>(trigger: T, reason: SkipReason, at: number, count: number): T {
  const last = trigger.history.at(-1);
  if (count === 0) return trigger;
  if (last?.kind !== "skipped" || last.reason !== reason)
    return withEntry(trigger, { kind: "skipped", at, count, reason });
  return { ...trigger, history: trigger.history.with(-1, { ...last, count: last.count + count }) };
}

function withEntry<T extends Trigger>(trigger: T, entry: HistoryEntry): T {
  return { ...trigger, history: [...trigger.history, entry].slice(-HISTORY_KEPT) };
}

/** Moves past all slots up to `now`, and counts them. */
export function takeSlots(schedule: Schedule, now: number): { schedule: Schedule; count: number } {
  const { timing, nextAt } = schedule;
  if (nextAt === null || nextAt > now) return { schedule, count: 0 };
  const count = 1 + (slotsBetween(timing, nextAt, now)?.count ?? 0);
  return { schedule: { ...schedule, nextAt: nextSlot(timing, now) ?? null }, count };
}

/** A recurring schedule skips the slots that it has missed. One that runs once keeps its slot, and runs late. */
export function activated(trigger: Trigger, now: number): Trigger {
  const active = { ...trigger, state: "active", failures: 0 } as const;
  if (active.kind === "hook" || active.timing.kind === "once") return active;
  const { schedule, count } = takeSlots(active, now);
  return withSkipped(schedule, "paused", active.nextAt ?? now, count);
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
