/** What the result of an undo or a redo says about the schedules that it cancels and brings back. */
import type { PiSchedule, ScheduleChange } from "../../protocol/pi-schedules.ts";
import { clipLine } from "../../protocol/text.ts";

/** Each reads as well in a plan as in a result. */
const SENTENCES = {
  cancelled: (names: string) => `This cancels ${names}.`,
  restored: (names: string) => `This brings back ${names}.`,
  passed: (names: string) => `This cannot bring back ${names}: the time has passed.`,
  removed: (names: string) => `This cannot bring back ${names} that was removed.`,
};
const UNKNOWN = "This includes what pi scheduled or cancelled. /schedule list shows what is left.";

/** `schedules` is what the Hub has before the changes, or null if it could not be asked. */
export function scheduleNotes(changes: readonly ScheduleChange[], schedules: readonly PiSchedule[] | null): string[] {
  if (schedules === null) return changes.length > 0 ? [UNKNOWN] : [];
  const groups = Map.groupBy(changes, (change) => outcomeOf(change, find(schedules, change)));
  return [...groups].flatMap(([outcome, group]) => {
    const names = group
      .map((change) => find(schedules, change))
      .map((each) => (each ? `schedule ${each.number} (${clipLine(each.prompt, 40)})` : "a schedule of pi's"));
    return outcome === null ? [] : SENTENCES[outcome]([...new Set(names)].join(", "));
  });
}

function find(schedules: readonly PiSchedule[], { askedAt }: ScheduleChange): PiSchedule | undefined {
  return schedules.find((each) => each.askedAt === askedAt);
}

function outcomeOf({ how }: ScheduleChange, schedule: PiSchedule | undefined): keyof typeof SENTENCES | null {
  if (schedule?.state === "ended") return null;
  if (how !== "restored") return schedule && schedule.state !== "withdrawn" ? "cancelled" : null;
  return !schedule ? "removed" : schedule.nextAt === null ? "passed" : "restored";
}
