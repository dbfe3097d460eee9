/** What a worker reports of the pull request that a thread follows. */
import * as v from "valibot";
import { line, longText, textUpTo } from "./fields.ts";

export const NEWS_TEXT_LIMIT = 4_000;

export const pullRequestNewsSchema = v.object({
  /** It is the same each time that the worker reports this item. */
  key: line,
  topic: v.fallback(
    v.picklist(["check-failed", "checks-passed", "comment", "approved", "merged", "closed"]),
    "comment",
  ),
  title: line,
  /** The end of a check's log, or a comment. Anyone may have written it. */
  text: textUpTo(NEWS_TEXT_LIMIT),
  url: longText,
  /** The pull request's latest commit. */
  head: line,
  /** The thread has a worktree, which can be cleaned up after a merge. */
  hasWorktree: v.boolean(),
});
export type PullRequestNews = v.InferOutput<typeof pullRequestNewsSchema>;

export function isFixable({ topic }: PullRequestNews): boolean {
  return topic === "check-failed" || topic === "comment";
}
