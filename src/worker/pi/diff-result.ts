/** Builds the result of `/diff` and of Review: stores the diff for paging, and starts writing the proposed messages. */
import { readFollowed } from "../../host/followed-pull-requests.ts";
import { FILES_LISTED } from "../../protocol/fields.ts";
import type { JobResult } from "../../protocol/jobs.ts";
import { type Comparison, totalsOf } from "../git/compare.ts";
import type { WorkState } from "../git/diff.ts";
import { displayPath } from "../git/quoted-paths.ts";
import { findEncrypted, withoutContentOf } from "../review/encrypted.ts";
import { describeUnread, pageOf, toReviewedFiles } from "../review/pages.ts";
import { type Review, writeReview } from "../review/store.ts";
import { hideInPatch } from "../secrets/patch.ts";
import type { JobContext } from "./job-runner.ts";
import { propose } from "./proposals.ts";

const ENCRYPTED = "Not shown: a git filter encrypts it.";

export async function diffResult(
  context: JobContext,
  state: WorkState,
  { files: compared, patch }: Comparison,
  source: Review["source"],
): Promise<JobResult<"diff">> {
  const { id, workspace, uploadFile } = context;
  const { home, threadId } = workspace;
  const paths = compared.flatMap((file) => file.paths.map(displayPath));
  const names = await findEncrypted(workspace.record, state.root, paths, source.kind === "turn" ? "working" : "stored");
  const encrypted = compared.filter((file) => file.paths.some((path) => names.has(displayPath(path))));
  const hidden = await hideInPatch(withoutContentOf(patch, encrypted));
  const files = toReviewedFiles(compared, hidden).map((file) =>
    encrypted.some(({ change }) => change === file.change) ? { ...file, hunks: ENCRYPTED } : file,
  );
  if (files.length > 0) writeReview(home, threadId, id, { source, files });
  await propose(context, state);
  return {
    kind: "diff",
    ...state.summary,
    notes: [...describeUnread(compared, hidden, encrypted), ...(state.summary.notes ?? [])],
    files: files.slice(0, FILES_LISTED).map(({ change }) => change),
    total: { ...totalsOf(files), others: files.filter(({ change }) => change.hasOutsideChanges).length },
    hasPullRequest: state.canOpenPullRequest ? readFollowed(home, threadId)?.state === "open" : undefined,
    upload:
      patch === "" ? null : await uploadFile("changes.diff", { content: hidden, hasHidden: () => hidden !== patch }),
    firstPage: files.length > 0 ? pageOf(files, { review: id, file: 0, page: 0 }) : undefined,
  };
}
