/** The entries of a session file with which pi schedules and cancels, and what moving the conversation does to them. */
// oxlint-disable-next-line no-restricted-imports -- A type loads nothing, and this one is the format of the session file.
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import * as v from "valibot";
import { createPayload } from "../../../protocol/contract.ts";
import { count } from "../../../protocol/fields.ts";
import type { EntryReader } from "../../../worker/session/recorded-events.ts";
import { ANCHOR_ENTRY_TYPE, DONE_ENTRY_TYPE } from "../../undo/worker/api.ts";
import { events, type ScheduleChange } from "../contract.ts";

/** The type of a custom entry whose data is a `ScheduleEntry`. */
export const SCHEDULE_ENTRY_TYPE = "tiller-schedule";
/** The type of a custom entry whose data is the `askedAt` of the schedule that pi cancels. */
export const CANCEL_ENTRY_TYPE = "tiller-schedule-cancelled";

const scheduleEntrySchema = v.object({ when: v.string(), zone: v.string(), askedAt: count, prompt: v.string() });
export type ScheduleEntry = v.InferOutput<typeof scheduleEntrySchema>;

function customDataOf(entry: SessionEntry, type: string): unknown {
  return entry.type === "custom" && entry.customType === type ? entry.data : undefined;
}

export function scheduledBy(entry: SessionEntry): ScheduleEntry | undefined {
  const data = customDataOf(entry, SCHEDULE_ENTRY_TYPE);
  return v.is(scheduleEntrySchema, data) ? data : undefined;
}

export function cancelledBy(entry: SessionEntry): number | undefined {
  const data = customDataOf(entry, CANCEL_ENTRY_TYPE);
  return v.is(count, data) ? data : undefined;
}

/** What must change when the conversation moves from one branch to another. Each branch starts at the root. */
export function changesBetween(from: readonly SessionEntry[], to: readonly SessionEntry[]): ScheduleChange[] {
  const shared = from.filter(({ id }, index) => id === to[index]?.id).length;
  const changes = new Map<number, ScheduleChange["how"]>();
  const apply = (entry: SessionEntry, isLeaving: boolean): void => {
    const [added, cancelled] = [scheduledBy(entry)?.askedAt, cancelledBy(entry)];
    if (added !== undefined) changes.set(added, isLeaving ? "undone" : "restored");
    if (cancelled !== undefined) changes.set(cancelled, isLeaving ? "restored" : "undone");
  };
  for (const entry of from.slice(shared).reverse()) apply(entry, true);
  for (const entry of to.slice(shared)) apply(entry, false);
  return [...changes].map(([askedAt, how]) => ({ askedAt, how }));
}

/**
 * The changes that the entry at `index` makes. Those of an undo follow from the entry that completes it, so that no crash
 * can take back a turn and leave its schedules.
 */
function scheduleChangesAt(entries: readonly SessionEntry[], index: number): ScheduleChange[] {
  const entry = entries[index];
  const cancelled = entry && cancelledBy(entry);
  if (cancelled !== undefined) return [{ askedAt: cancelled, how: "cancel" }];
  if (entry?.type !== "custom" || entry.customType !== DONE_ENTRY_TYPE) return [];
  const left = entries
    .slice(0, index)
    .findLast(
      (each) =>
        each.type === "message" ||
        (each.type === "custom" && [ANCHOR_ENTRY_TYPE, DONE_ENTRY_TYPE].includes(each.customType)),
    );
  if (left?.type !== "custom" || left.customType !== ANCHOR_ENTRY_TYPE) return [];
  const byId = new Map(entries.map((each) => [each.id, each]));
  const branchOf = (leaf: SessionEntry): SessionEntry[] => {
    const branch = new Set([leaf]);
    for (const { parentId } of branch) branch.add(byId.get(parentId ?? "") ?? leaf);
    return [...branch].reverse();
  };
  return changesBetween(branchOf(left), branchOf(entry));
}

export const scheduleEntries: EntryReader = {
  eventAt(entries, index) {
    const scheduled = entries[index] && scheduledBy(entries[index]);
    if (scheduled) return createPayload(events.schedule, scheduled);
    const changes = scheduleChangesAt(entries, index);
    return changes.length > 0 ? createPayload(events["schedule-changes"], { changes }) : undefined;
  },
  // A later undo takes back what these entries did.
  isReadLater: (entry) => scheduledBy(entry) !== undefined || cancelledBy(entry) !== undefined,
};
