/** Opening, following and merging a thread's pull request. */
import * as v from "valibot";
import { defineContract } from "../../protocol/contract.ts";
import { shownSchema } from "../../protocol/core-contract.ts";
import { count, FILES_LISTED, line, longText, textUpTo } from "../../protocol/fields.ts";
import { diffSchema } from "../review/contract.ts";

const NEWS_TEXT_LIMIT = 4_000;

export const pullRequestNewsSchema = v.object({
  /** It is the same each time that the worker reports this item. */
  key: line,
  topic: v.picklist(["check-failed", "check-cancelled", "checks-passed", "comment", "approved", "merged", "closed"]),
  title: line,
  /** The end of a check's log, the names of the checks that passed, or a comment. Anyone may have written it. */
  text: textUpTo(NEWS_TEXT_LIMIT),
  url: longText,
  /** The pull request's latest commit. */
  head: line,
  /** The thread has a worktree, which can be cleaned up after a merge. */
  hasWorktree: v.boolean(),
});
export type PullRequestNews = v.InferOutput<typeof pullRequestNewsSchema>;

const namesSchema = v.object({ names: v.pipe(v.array(line), v.maxLength(FILES_LISTED)), count });

/** Reasons not to merge that a person may overrule. */
const mergeConcernsSchema = v.object({
  failed: namesSchema,
  cancelled: namesSchema,
  pending: namesSchema,
  changesRequestedBy: namesSchema,
  /** gh's token cannot read all checks, and GitHub does not say that they have passed. */
  hasUnreadChecks: v.boolean(),
  unpushedCommits: count,
  uncommittedFiles: count,
});
export type MergeConcerns = v.InferOutput<typeof mergeConcernsSchema>;

/** How the pull request stands, when that is not what the message with Merge PR showed. */
const notMergedSchema = v.object({
  url: longText,
  head: line,
  hasNewCommits: v.boolean(),
  concerns: mergeConcernsSchema,
  /** Empty if there are no concerns. */
  fingerprint: line,
  /** Why GitHub would refuse the merge in any case. */
  obstacle: v.nullable(longText),
});
export type NotMerged = v.InferOutput<typeof notMergedSchema>;

export function isFixable({ topic }: PullRequestNews): boolean {
  return topic === "check-failed" || topic === "comment";
}

export const contract = defineContract({
  jobs: {
    /** Commits, pushes, and opens a pull request unless there is one. `message` is the text of both. */
    "pull-request": {
      input: v.object({ message: v.string(), shown: shownSchema }),
      result: v.variant("kind", [
        v.object({
          kind: v.literal("opened"),
          url: longText,
          number: count,
          existed: v.boolean(),
          head: line,
          left: count,
        }),
        // The remote is not on GitHub. `url` is the link that it printed for opening one, if it printed any.
        v.object({ kind: v.literal("pushed"), remote: line, branch: line, url: v.nullable(longText) }),
        diffSchema,
      ]),
      waitsForRun: true,
      isRepeatable: true,
    },
    /** Merges the thread's pull request, unless its latest commit is no longer `head`. */
    "merge-pull-request": {
      /** `accepted` is the fingerprint of the concerns that the button's message listed. */
      input: v.object({ head: v.string(), accepted: v.optional(v.string()) }),
      result: v.object({ notMerged: v.optional(notMergedSchema) }),
      waitsForRun: true,
      isRepeatable: false,
    },
  },
  events: {
    "pull-request-news": pullRequestNewsSchema,
  },
});
export const { jobs, events } = contract;
