/** The entries of a session file with which pi asks for a child, and which record a merge. */
import * as v from "valibot";
import { createPayload } from "../../../protocol/contract.ts";
import type { EntryReader, SessionEntry } from "../../../worker/session/recorded-events.ts";
import { DONE_ENTRY_TYPE } from "../../undo/worker/api.ts";
import { events } from "../contract.ts";

/** The type of a custom entry whose data is a `RequestEntry`. */
export const REQUEST_ENTRY_TYPE = "tiller-child";
/** The type of a custom entry whose data is a `MergeEntry`. An undo takes it off the branch, together with its files. */
export const MERGE_ENTRY_TYPE = "tiller-merged-thread";

/** `budgetLimit` is that of the run which asked, if it had one: see `Spend`. */
const requestSchema = v.object({ id: v.string(), prompt: v.string(), budgetLimit: v.optional(v.number()) });
export type RequestEntry = v.InferOutput<typeof requestSchema>;

/**
 * The last four name git trees. That thread began at `start`, and its changes from `base` to `tree` were merged into the
 * parent's files, which were `before`.
 */
const mergeSchema = v.object({
  thread: v.string(),
  shown: v.string(),
  start: v.string(),
  base: v.string(),
  tree: v.string(),
  before: v.string(),
});
export type MergeEntry = v.InferOutput<typeof mergeSchema>;

function dataOf<Data>(entry: SessionEntry, type: string, schema: v.GenericSchema<Data>): Data | undefined {
  return entry.type === "custom" && entry.customType === type && v.is(schema, entry.data) ? entry.data : undefined;
}

export function requestsIn(entries: readonly SessionEntry[]): RequestEntry[] {
  return entries.flatMap((entry) => dataOf(entry, REQUEST_ENTRY_TYPE, requestSchema) ?? []);
}

/** The request that the process died with, before the model could be told that it was made. */
export function findUnansweredRequest(branch: readonly SessionEntry[]): RequestEntry | undefined {
  return requestsIn(branch.slice(branch.findLastIndex(({ type }) => type === "message") + 1)).at(-1);
}

export function mergesIn(entries: readonly SessionEntry[]): MergeEntry[] {
  return entries.flatMap((entry) => dataOf(entry, MERGE_ENTRY_TYPE, mergeSchema) ?? []);
}

/** The entries from the root to `leaf`. */
function branchOf(entries: readonly SessionEntry[], leaf: SessionEntry): SessionEntry[] {
  const byId = new Map(entries.map((entry) => [entry.id, entry]));
  const branch = new Set([leaf]);
  for (const { parentId } of branch) branch.add(byId.get(parentId ?? "") ?? leaf);
  return [...branch].reverse();
}

export const childEntries: EntryReader = {
  eventAt(entries, index) {
    const entry = entries[index];
    if (entry?.type !== "custom") return undefined;
    const [request] = requestsIn([entry]);
    if (request) return createPayload(events["child-requested"], { id: request.id, prompt: request.prompt });
    const canChangeMerges = [MERGE_ENTRY_TYPE, DONE_ENTRY_TYPE].includes(entry.customType);
    if (!canChangeMerges || mergesIn(entries.slice(0, index + 1)).length === 0) return undefined;
    const merges = mergesIn(branchOf(entries, entry)).map(({ thread, shown }) => ({ thread, shown }));
    return createPayload(events["threads-merged"], { merges });
  },
  isReadLater: (entry) => mergesIn([entry]).length > 0,
};
