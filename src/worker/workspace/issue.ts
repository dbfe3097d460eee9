/** The issue of the project that a thread works on, which its pull request closes. */
import * as v from "valibot";
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import { oncePer } from "../feature-api/state.ts";
import { RecordPart, type RecordStore } from "./record.ts";

const issueSchema = v.object({
  url: v.string(),
  number: v.number(),
  title: v.string(),
  /** The address of the pull request that the thread has opened for it. */
  pullRequest: v.optional(v.string()),
});
export type ThreadIssue = v.InferOutput<typeof issueSchema>;

const part = new RecordPart({ issue: v.optional(issueSchema) });
const writerOf = oncePer((store: RecordStore) => store.claim(part));

export function issueOf(record: WorkspaceRecord): ThreadIssue | undefined {
  return part.read(record).issue;
}

export function setIssue(store: RecordStore, issue: ThreadIssue | undefined): void {
  if (issue ?? issueOf(store.record)) writerOf(store)({ issue });
}
