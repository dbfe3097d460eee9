/** A schedule is a trigger that is due at the slots of a timing. These functions change nothing. */
import * as v from "valibot";
import { type Obstacle, type Trigger, triggerSchema, withEntry } from "../../triggers/edge/api.ts";
import { nextSlot, slotsBetween, timingSchema } from "../time/timing.ts";

export const scheduleSchema = v.object({
  ...triggerSchema.entries,
  kind: v.literal("schedule"),
  timing: timingSchema,
  /** The first slot that has been neither run nor skipped. It is null if there is none. */
  nextAt: v.nullable(v.number()),
  /** Its time can mean each of these. It stays `proposed`, with the first as its `timing`, until a person chooses. */
  readings: v.optional(v.array(timingSchema)),
});
export type Schedule = v.InferOutput<typeof scheduleSchema>;

/** A slot is `merged` into one late run, or passes while the schedule is `paused` or its run cannot start. */
export type SkipReason = "merged" | "paused" | Obstacle;

export function isSchedule(trigger: Trigger | undefined): trigger is Schedule {
  return trigger?.kind === "schedule";
}

export function hasEnded({ nextAt }: Schedule): boolean {
  return nextAt === null;
}

/** Moves past all slots up to `now`, and counts them. */
export function takeSlots(schedule: Schedule, now: number): { schedule: Schedule; count: number } {
  const { timing, nextAt } = schedule;
  if (nextAt === null || nextAt > now) return { schedule, count: 0 };
  const count = 1 + (slotsBetween(timing, nextAt, now)?.count ?? 0);
  return { schedule: { ...schedule, nextAt: nextSlot(timing, now) ?? null }, count };
}

/** Slots that are skipped one after another for the same reason share an entry. */
export function withSkipped(schedule: Schedule, reason: SkipReason, at: number, count: number): Schedule {
  const last = schedule.history.at(-1);
  if (count === 0) return schedule;
  if (last?.kind !== "skipped" || last.reason !== reason)
    return withEntry(schedule, { kind: "skipped", at, count, reason });
  return { ...schedule, history: schedule.history.with(-1, { ...last, count: last.count + count }) };
}

/** For a schedule that becomes active again. One that runs once keeps its slot, and runs late. */
export function withoutMissedSlots(before: Schedule, now: number): Schedule {
  if (before.timing.kind === "once") return before;
  const { schedule, count } = takeSlots(before, now);
  return withSkipped(schedule, "paused", before.nextAt ?? now, count);
}
