/** Builds the result of `/diff` and of Review: stores the diff for paging, and starts writing the proposed messages. */
import { readFollowed } from "../../host/followed-pull-requests.ts";
import { FILES_LISTED } from "../../protocol/fields.ts";
import type { JobResult } from "../../protocol/jobs.ts";
import { type Comparison, totalsOf } from "../git/compare.ts";
import type { WorkState } from "../git/diff.ts";
import { pageOf, toReviewedFiles } from "../review/pages.ts";
import { type Review, writeReview } from "../review/store.ts";
import type { JobContext } from "./job-runner.ts";
import { propose } from "./proposals.ts";

export async function diffResult(
  context: JobContext,
  state: WorkState,
  { files: compared, patch }: Comparison,
  source: Review["source"],
): Promise<JobResult<"diff">> {
  const { id, workspace, hideSecrets, uploadFile } = context;
  const { home, threadId } = workspace;
  const hidden = await hideSecrets(patch);
  const files = toReviewedFiles(compared, hidden.toString());
  if (files.length > 0) writeReview(home, threadId, id, { source, files });
  await propose(context, state);
  return {
    kind: "diff",
    ...state.summary,
    files: files.slice(0, FILES_LISTED).map(({ change }) => change),
    total: { ...totalsOf(files), others: files.filter(({ change }) => change.hasOutsideChanges).length },
    hasPullRequest: state.canOpenPullRequest ? readFollowed(home, threadId)?.state === "open" : undefined,
    upload: patch === "" ? null : await uploadFile("changes.diff", hidden),
    firstPage: files.length > 0 ? pageOf(files, { review: id, file: 0, page: 0 }) : undefined,
  };
}
