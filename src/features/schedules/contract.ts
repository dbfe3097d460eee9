/** What pi has scheduled in a thread. The worker and the Hub both know each schedule by the time when pi asked for it. */
import * as v from "valibot";
import { defineContract } from "../../protocol/contract.ts";
import { count, line, PROMPT_LIMIT, textUpTo } from "../../protocol/fields.ts";

/** pi can `cancel` a schedule, and it is `undone` with its turn. Redo, or undoing a cancellation, makes it `restored`. */
export const scheduleChangeSchema = v.object({ askedAt: count, how: v.picklist(["cancel", "undone", "restored"]) });
export type ScheduleChange = v.InferOutput<typeof scheduleChangeSchema>;

/** The response to `GET /threads/ID/schedules`. */
export const piSchedulesSchema = v.array(
  v.object({
    /** The number by which people know it. */
    number: count,
    askedAt: count,
    /** A `withdrawn` one was cancelled or undone, and can be restored. */
    state: v.picklist(["proposed", "active", "paused", "ended", "withdrawn"]),
    /** Its timing and its zone, in words. */
    when: v.string(),
    /** Its next slot from now, if it has one. */
    nextAt: v.nullable(count),
    prompt: v.string(),
  }),
);
export type PiSchedule = v.InferOutput<typeof piSchedulesSchema>[number];

export const contract = defineContract({
  events: {
    /** pi has scheduled a prompt. `when` is read as it was at the time `askedAt`. It comes from the session file. */
    schedule: v.object({ when: line, zone: line, askedAt: count, prompt: textUpTo(PROMPT_LIMIT) }),
    /** pi has cancelled a schedule, or an undo or a redo has moved the conversation past some. It comes from the session file. */
    "schedule-changes": v.object({ changes: v.array(scheduleChangeSchema) }),
  },
});
export const { events } = contract;
