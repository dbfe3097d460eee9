/** Opening, following, fixing and merging a thread's pull request. */
import * as v from "valibot";
import { defineContract } from "../../protocol/contract.ts";
import { shownSchema } from "../../protocol/core-contract.ts";
import { count, FILES_LISTED, line, longText, paths, textUpTo } from "../../protocol/fields.ts";
import { checkWarning, rejectionSchema } from "../landing/contract.ts";
import { diffSchema } from "../review/contract.ts";

const NEWS_TEXT_LIMIT = 4_000;
/** The comments of one review, and the failed checks of one commit, that pi is given. */
export const COMMENTS_SENT = 30;
export const FAILURES_SENT = 10;
export const CI_PATCH_LIMIT = 1_000;

/** The lengths of the form's fields. The description leaves room for the line that says who asked for the work. */
export const TITLE_LIMIT = 256;
export const DESCRIPTION_LIMIT = 3_800;
export const BRANCH_LIMIT = 200;

/** The id of a message with which Keep it green asks for a fix starts with this. */
export const FIX_ID_PREFIX = "green-";

/** A comment on the code. `place` is its file and line. */
const lineCommentSchema = v.object({ place: line, text: textUpTo(NEWS_TEXT_LIMIT) });

export const pullRequestNewsSchema = v.object({
  /** It is the same each time that the worker reports this item. */
  key: line,
  topic: v.picklist([
    "check-failed",
    "check-cancelled",
    "checks-passed",
    "conflict",
    "behind",
    "comment",
    "approved",
    "merged",
    "closed",
  ]),
  title: line,
  /** The end of a check's log, the names of the checks that passed, or a comment. Anyone may have written it. */
  text: textUpTo(NEWS_TEXT_LIMIT),
  /** A review's first comments on the code, and the number of all of them. */
  comments: v.optional(v.pipe(v.array(lineCommentSchema), v.maxLength(COMMENTS_SENT)), []),
  commentCount: v.optional(count, 0),
  url: longText,
  number: v.optional(count, 0),
  /** The pull request's latest commit. */
  head: line,
  /** The thread has a worktree, in which tiller can merge and push, and which can be cleaned up after a merge. */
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
  check: checkWarning,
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
  /** The button that removes that obstacle, if one does. */
  remedy: v.nullable(v.picklist(["update-base", "mark-ready"])),
});
export type NotMerged = v.InferOutput<typeof notMergedSchema>;

const proposalSchema = v.object({
  title: textUpTo(TITLE_LIMIT),
  description: textUpTo(DESCRIPTION_LIMIT),
  /** Null in the project's own folder, whose branch is pushed under its own name. */
  branch: v.nullable(textUpTo(BRANCH_LIMIT)),
  /** The branch has commits and uncommitted changes too, so the title would not describe the commit of those. */
  needsCommitMessage: v.boolean(),
});
export type PullRequestProposal = v.InferOutput<typeof proposalSchema>;

const inspectionSchema = v.variant("kind", [
  v.object({ kind: v.literal("fine") }),
  // The worktree is at `head`, with nothing uncommitted. `base` has been fetched, and is given if it conflicts.
  v.object({
    kind: v.literal("broken"),
    head: line,
    failures: v.pipe(v.array(v.object({ name: line, text: textUpTo(NEWS_TEXT_LIMIT) })), v.maxLength(FAILURES_SENT)),
    base: v.nullable(v.object({ name: line, commit: line })),
  }),
  // It is broken, but the worktree has work that a push would send along with a fix.
  v.object({ kind: v.literal("unpushed-work"), head: line }),
  v.object({ kind: v.literal("refused"), why: v.picklist(["not-open", "outsider"]) }),
]);
export type Inspection = v.InferOutput<typeof inspectionSchema>;
export type Broken = Extract<Inspection, { kind: "broken" }>;

const fixPushSchema = v.variant("kind", [
  v.object({ kind: v.literal("pushed"), url: longText, start: line, head: line, files: count }),
  v.object({
    kind: v.literal("held"),
    why: v.picklist(["not-open", "unchanged", "rewritten", "check", "hooks", "ci", "rejected"]),
  }),
]);
export type FixPush = v.InferOutput<typeof fixPushSchema>;

const commitId = v.pipe(v.string(), v.hexadecimal());

export function isFixable({ topic }: PullRequestNews): boolean {
  return topic === "check-failed" || topic === "comment";
}

export const contract = defineContract({
  jobs: {
    /** Commits, pushes, and opens a pull request unless there is one. With `isUpdate`, there must be one. */
    "pull-request": {
      input: v.object({
        /** The title, and after it the description. */
        message: v.string(),
        shown: shownSchema,
        /** If it is empty, the branch keeps its name, and the title is the commit's message. */
        branch: v.optional(v.string(), ""),
        commitMessage: v.optional(v.string(), ""),
        isDraft: v.optional(v.boolean(), false),
        isUpdate: v.optional(v.boolean(), false),
      }),
      result: v.variant("kind", [
        v.object({
          kind: v.literal("opened"),
          url: longText,
          number: count,
          existed: v.boolean(),
          head: line,
          left: count,
          branch: line,
          isDraft: v.boolean(),
          hasWorktree: v.boolean(),
          /** The pull request had every commit already. */
          isUnchanged: v.optional(v.boolean()),
          check: checkWarning,
        }),
        // The remote is not on GitHub. `url` is the link that it printed for opening one, if it printed any.
        v.object({
          kind: v.literal("pushed"),
          remote: line,
          branch: line,
          url: v.nullable(longText),
          check: checkWarning,
        }),
        rejectionSchema,
        diffSchema,
      ]),
      waitsForRun: true,
      isRepeatable: true,
    },
    /** Merges the thread's pull request, unless its latest commit is no longer `head`. */
    "merge-pull-request": {
      /** `accepted` is the fingerprint of the concerns that the button's message listed. */
      input: v.object({ head: v.string(), accepted: v.optional(v.string()) }),
      result: v.object({ notMerged: v.optional(notMergedSchema), check: checkWarning }),
      waitsForRun: true,
      isRepeatable: false,
    },
    /** Makes a draft ready for review, unless its latest commit is no longer `head`. */
    "mark-ready": {
      input: v.object({ head: v.string() }),
      result: v.object({ url: longText, head: line, hasNewCommits: v.boolean() }),
      waitsForRun: false,
      isRepeatable: true,
    },
    /** For Keep it green: finds the failed checks and conflicts, and brings the worktree to the pull request's commit. */
    "inspect-pull-request": {
      input: v.object({ number: count }),
      result: inspectionSchema,
      waitsForRun: true,
      isRepeatable: true,
    },
    /** For Keep it green: commits and pushes what pi has done since `start`. `base` is the commit that it was to merge. */
    "push-fix": {
      input: v.object({ start: commitId, base: v.nullable(commitId), message: v.string() }),
      result: fixPushSchema,
      waitsForRun: true,
      isRepeatable: true,
    },
  },
  questions: {
    /** May Keep it green push this change to the CI's configuration? */
    "ci-change": v.object({ files: paths, fileCount: count, patch: textUpTo(CI_PATCH_LIMIT), isCut: v.boolean() }),
  },
  events: {
    "pull-request-news": pullRequestNewsSchema,
    "pull-request-proposal": proposalSchema,
    /** After a turn: the uncommitted files, and the commits, that Update PR would add. `subject` is the latest one's. */
    "pull-request-lacks": v.object({ shown: line, files: paths, fileCount: count, commitCount: count, subject: line }),
  },
});
export const { jobs, questions, events } = contract;
