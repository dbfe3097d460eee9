/** The parts of GitHub's answers from which the news of a pull request is derived. */
import * as v from "valibot";

const text = v.nullish(v.string(), "");

export const pullSchema = v.object({
  html_url: v.string(),
  state: v.picklist(["open", "closed"]),
  merged: v.boolean(),
  merged_by: v.nullish(v.object({ login: v.string() })),
  closed_at: text,
  head: v.object({ sha: v.string() }),
  base: v.optional(v.object({ sha: text, ref: text })),
  /** It is "unstable" while a check that no rule requires has not passed. */
  mergeable_state: text,
  comments: v.number(),
  review_comments: v.number(),
});

export const jobSchema = v.object({
  /** A job of GitHub Actions and its check have the same ID. A re-run has a new one. */
  id: v.number(),
  name: v.string(),
  /** Empty until the check has finished. */
  conclusion: text,
  started_at: text,
  completed_at: text,
  html_url: text,
});

export const checkRunSchema = v.object({
  ...jobSchema.entries,
  output: v.object({ title: text, summary: text }),
  app: v.nullish(v.object({ slug: text })),
  check_suite: v.nullish(v.object({ id: v.number() })),
});

export const statusSchema = v.object({
  id: v.number(),
  context: v.string(),
  state: v.string(),
  description: text,
  target_url: text,
  updated_at: v.string(),
});

export const checkSuiteSchema = v.object({ status: text, latest_check_runs_count: v.nullish(v.number(), 0) });

export const workflowRunSchema = v.object({
  id: v.number(),
  workflow_id: v.nullish(v.number()),
  event: text,
  name: text,
  check_suite_id: v.nullish(v.number()),
  status: text,
  conclusion: text,
  updated_at: text,
  html_url: text,
});

const authored = {
  id: v.number(),
  // GitHub shows a deleted account as "ghost".
  user: v.nullish(v.object({ login: v.string() }), { login: "ghost" }),
  author_association: text,
  body: text,
  html_url: v.string(),
};

export const commentSchema = v.object({ ...authored, created_at: v.string() });

export const reviewSchema = v.object({ ...authored, state: v.string(), submitted_at: text });

export const lineCommentSchema = v.object({
  ...commentSchema.entries,
  pull_request_review_id: v.nullish(v.number()),
  path: v.string(),
  /** Null once a later commit has changed the line. */
  line: v.nullish(v.number()),
  original_line: v.nullish(v.number()),
});

/** Takes GitHub's `author_association`. Anyone can comment in a public repository. */
export function isCollaborator(association: string): boolean {
  return ["OWNER", "MEMBER", "COLLABORATOR"].includes(association);
}

export type Pull = v.InferOutput<typeof pullSchema>;
export type CheckRun = v.InferOutput<typeof checkRunSchema>;
export type WorkflowRun = v.InferOutput<typeof workflowRunSchema>;
export type Review = v.InferOutput<typeof reviewSchema>;
export type Comment = v.InferOutput<typeof commentSchema>;

export type CheckSource = "checks" | "statuses" | "actions";

export interface CheckReports {
  readonly checkRuns: readonly CheckRun[];
  readonly statuses: readonly v.InferOutput<typeof statusSchema>[];
  readonly workflowRuns: readonly WorkflowRun[];
  /** What gh's token may not read. */
  readonly hidden: readonly CheckSource[];
}

export interface Activity extends CheckReports {
  readonly pull: Pull;
  readonly comments: readonly Comment[];
  readonly reviews: readonly Review[];
  readonly lineComments: readonly v.InferOutput<typeof lineCommentSchema>[];
}
