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
  comments: v.number(),
  review_comments: v.number(),
});

export const checkRunSchema = v.object({
  /** For GitHub Actions, this is also the ID of the job. A re-run has a new one. */
  id: v.number(),
  name: v.string(),
  /** Empty until the check has finished. */
  conclusion: text,
  completed_at: text,
  html_url: text,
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

export const workflowRunSchema = v.object({ check_suite_id: v.nullish(v.number()), status: text });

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

export type Pull = v.InferOutput<typeof pullSchema>;
export type CheckRun = v.InferOutput<typeof checkRunSchema>;
export type Review = v.InferOutput<typeof reviewSchema>;
export type Comment = v.InferOutput<typeof commentSchema>;

export interface Activity {
  readonly pull: Pull;
  readonly checkRuns: readonly CheckRun[];
  readonly statuses: readonly v.InferOutput<typeof statusSchema>[];
  readonly workflowRuns: readonly v.InferOutput<typeof workflowRunSchema>[];
  readonly comments: readonly Comment[];
  readonly reviews: readonly Review[];
  readonly lineComments: readonly v.InferOutput<typeof lineCommentSchema>[];
}
