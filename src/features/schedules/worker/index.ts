/** Gives pi its `schedule` tool, and has an undo or a redo say which schedules it cancels and brings back. */
import { clipLine } from "../../../protocol/text.ts";
import { defineSessionFeature, type JobContext } from "../../../worker/feature-api/session.ts";
import { remoteCalls } from "../../../worker/session/ipc.ts";
import { moveNotes } from "../../undo/worker/api.ts";
import { contract, type PiSchedule, type ScheduleChange } from "../contract.ts";
import { changesBetween, scheduleEntries } from "./entries.ts";
import type { ScheduleCalls } from "./supervisor.ts";
import { SCHEDULE_TOOL, scheduleTool } from "./tool.ts";

/** Each reads as well in a plan as in a result. */
const SENTENCES = {
  cancelled: (names: string) => `This cancels ${names}.`,
  restored: (names: string) => `This brings back ${names}.`,
  passed: (names: string) => `This cannot bring back ${names}: the time has passed.`,
  removed: (names: string) => `This cannot bring back ${names} that was removed.`,
};
const UNKNOWN = "This includes what pi scheduled or cancelled. /schedule list shows what is left.";

/** `known` is what the Hub has before the changes, or null if it could not be asked. */
export function scheduleNotes(changes: readonly ScheduleChange[], known: readonly PiSchedule[] | null): string[] {
  if (known === null) return changes.length > 0 ? [UNKNOWN] : [];
  const groups = Map.groupBy(changes, (change) => outcomeOf(change, find(known, change)));
  return [...groups].flatMap(([outcome, group]) => {
    const names = group
      .map((change) => find(known, change))
      .map((each) => (each ? `schedule ${each.number} (${clipLine(each.prompt, 40)})` : "a schedule of pi's"));
    return outcome === null ? [] : SENTENCES[outcome]([...new Set(names)].join(", "));
  });
}

function find(known: readonly PiSchedule[], { askedAt }: ScheduleChange): PiSchedule | undefined {
  return known.find((each) => each.askedAt === askedAt);
}

function outcomeOf({ how }: ScheduleChange, schedule: PiSchedule | undefined): keyof typeof SENTENCES | null {
  if (schedule?.state === "ended") return null;
  if (how !== "restored") return schedule && schedule.state !== "withdrawn" ? "cancelled" : null;
  return !schedule ? "removed" : schedule.nextAt === null ? "passed" : "restored";
}

async function describeMove({ session, callSupervisor }: JobContext, destinationId: string): Promise<string[]> {
  const { sessionManager } = session;
  const changes = changesBetween(sessionManager.getBranch(), sessionManager.getBranch(destinationId));
  if (changes.length === 0) return [];
  const { listSchedules } = remoteCalls<ScheduleCalls>(callSupervisor);
  return scheduleNotes(changes, await listSchedules().catch(() => null));
}

export const schedules = defineSessionFeature(contract, {
  tools({ sessionManager, timeZone, callSupervisor }) {
    const { listSchedules } = remoteCalls<ScheduleCalls>(callSupervisor);
    return [scheduleTool(sessionManager, { timeZone, listSchedules })];
  },
  readOnlyTools: [SCHEDULE_TOOL],
  entryReader: scheduleEntries,
  contributions: [moveNotes.contribute(describeMove)],
});
