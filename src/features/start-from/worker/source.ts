/** What a thread has started from. It is in the thread's record, so it outlasts the worktree. */
import * as v from "valibot";
import type { WorkspaceRecord } from "../../../host/workspace-records.ts";
import { oncePer } from "../../../worker/feature-api/state.ts";
import { RecordPart } from "../../../worker/workspace/record.ts";
import type { Workspace } from "../../../worker/workspace/workspace.ts";
import { itemSchema, outcomeSchema } from "../contract.ts";

/** The commits that the thread goes on from. */
const headSchema = v.object({
  /** The project's remote from which `ref` is fetched. It is null for a branch that only the user's repository has. */
  remote: v.nullable(v.string()),
  ref: v.string(),
  /** Where the thread pushes, if it may push back. `remote` is a remote's name, or the address of a fork. */
  upstream: v.optional(v.object({ remote: v.string(), branch: v.string() })),
});
export type Head = v.InferOutput<typeof headSchema>;

const sourceSchema = v.object({
  outcome: outcomeSchema,
  /** The title is whole here. It is shortened on its way to the edge. */
  item: v.optional(v.object({ ...itemSchema.entries, title: v.string() })),
  /** The project's repository that has `item`, under the name that its remote has. */
  repository: v.optional(v.object({ host: v.string(), owner: v.string(), name: v.string() })),
  branch: v.optional(v.string()),
  fork: v.optional(v.string()),
  /** It is absent if the thread has a branch of its own from the start, and once that work has ended. */
  head: v.optional(headSchema),
  /** The `from` option, as it was typed. */
  typed: v.optional(v.string()),
  /** The session whose first message gets the text of `item`. */
  session: v.number(),
  isBareLink: v.boolean(),
  isAnnounced: v.boolean(),
});
export type Source = v.InferOutput<typeof sourceSchema>;

const part = new RecordPart({ source: v.optional(sourceSchema), isDistrustAnnounced: v.optional(v.boolean()) });
const writerOf = oncePer((workspace: Workspace) => workspace.claim(part));

export function sourceOf(record: WorkspaceRecord): Source | undefined {
  return part.read(record).source;
}

export function withSource(record: WorkspaceRecord, source: Source): WorkspaceRecord {
  return Object.assign({ source }, record);
}

export function setSource(workspace: Workspace, source: Source): void {
  writerOf(workspace)({ source });
}

/** Whether the thread has had a message with the button Trust this fork. */
export function isDistrustAnnounced(record: WorkspaceRecord): boolean {
  return part.read(record).isDistrustAnnounced === true;
}

export function noteDistrustAnnounced(workspace: Workspace): void {
  writerOf(workspace)({ isDistrustAnnounced: true });
}
