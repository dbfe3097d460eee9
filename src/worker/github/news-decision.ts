/** Decides which of a pull request's checks, comments and reviews are news. */
import type { Activity, CheckRun, Comment, Pull, Review } from "./activity.ts";

export interface NewsItem {
  /** The same in every poll, and unique within the pull request. */
  readonly key: string;
  readonly kind: "check-failed" | "checks-passed" | "comment" | "approved" | "merged" | "closed";
  readonly title: string;
  readonly text: string;
  readonly link?: string;
  /** Set if the author is not an owner, a member or a collaborator. Anyone can comment in a public repository. */
  readonly isByOutsider?: true;
}

export interface Finding {
  readonly item: NewsItem;
  /** An ISO 8601 time in UTC, so that text order is time order. */
  readonly time: string;
  /** The job of GitHub Actions whose log should replace the item's text. */
  readonly jobId?: number;
}

/** "cancelled" is in neither set: when one job of a matrix fails, GitHub cancels the others. */
const FAILED = new Set(["failure", "timed_out", "startup_failure", "action_required", "error"]);
const PASSED = new Set(["success", "neutral", "skipped"]);

const INSIDERS = new Set(["OWNER", "MEMBER", "COLLABORATOR"]);

/** Returns the oldest first, and the merge or the closing last. */
export function decideNews(activity: Activity, seenKeys: ReadonlySet<string>): Finding[] {
  const findings = [...failedChecks(activity), ...passedChecks(activity), ...discussion(activity)];
  findings.sort((a, b) => a.time.localeCompare(b.time));
  return [...findings, ...ending(activity.pull)].filter(({ item }) => !seenKeys.has(item.key));
}

export function isActionsJob(check: CheckRun): boolean {
  return check.app?.slug === "github-actions";
}

/** A job's failure is held back until its workflow run has finished, when the logs of all its jobs are complete. */
function failedChecks({ pull, checkRuns, statuses, workflowRuns }: Activity): Finding[] {
  const isHeldBack = (check: CheckRun): boolean =>
    workflowRuns.some((run) => run.check_suite_id === check.check_suite?.id && run.status !== "completed");
  const failure = (id: string, title: string, text: string, link: string): NewsItem => ({
    key: `${id}:${pull.head.sha}`,
    kind: "check-failed",
    title,
    text,
    ...(link !== "" && { link }),
  });
  return [
    ...checkRuns
      .filter((check) => FAILED.has(check.conclusion) && !isHeldBack(check))
      .map((check) => {
        const text = [check.output.title, check.output.summary].filter(Boolean).join("\n");
        return {
          // An app can re-run a check under the same ID, so the key includes the time at which it finished.
          item: failure(`check:${check.id}:${check.completed_at}`, check.name, text, check.html_url),
          time: check.completed_at,
          ...(isActionsJob(check) && { jobId: check.id }),
        };
      }),
    ...statuses
      .filter(({ state }) => FAILED.has(state))
      .map(({ id, context, description, target_url: link, updated_at: time }) => ({
        item: failure(`status:${id}`, context, description, link),
        time,
      })),
  ];
}

function passedChecks({ pull, checkRuns, statuses, workflowRuns }: Activity): Finding[] {
  const results = [...checkRuns.map(({ conclusion }) => conclusion), ...statuses.map(({ state }) => state)];
  const passed = results.filter((result) => result === "success").length;
  if (passed === 0 || !results.every((result) => PASSED.has(result))) return [];
  // A job that waits for another job has no check yet, so only its workflow run shows that more is to come.
  if (workflowRuns.some(({ status }) => status !== "completed")) return [];
  const times = [...checkRuns.map((check) => check.completed_at), ...statuses.map((status) => status.updated_at)];
  const item: NewsItem = {
    key: `passed:${pull.head.sha}`,
    kind: "checks-passed",
    title: passed === 1 ? "1 check passed" : `${passed} checks passed`,
    text: "",
    link: `${pull.html_url}/checks`,
  };
  return [{ item, time: times.sort().at(-1) ?? "" }];
}

function discussion({ comments, reviews, lineComments }: Activity): Finding[] {
  const reviewsById = new Map(reviews.map((review) => [review.id, review]));
  return [
    ...comments.map((comment) => ({
      item: written("comment", comment, `${comment.user.login} commented`),
      time: comment.created_at,
    })),
    ...reviews.flatMap((review) => {
      const item = reviewItem(review);
      return item ? [{ item, time: review.submitted_at }] : [];
    }),
    ...lineComments.flatMap((comment) => {
      const review = reviewsById.get(comment.pull_request_review_id ?? 0);
      // GitHub shows gh's own account the drafts of a review that it has not submitted.
      if (review?.state === "PENDING") return [];
      const line = comment.line ?? comment.original_line;
      const title = `${comment.user.login} on ${comment.path}${line ? `:${line}` : ""}`;
      return [{ item: written("line", comment, title), time: review?.submitted_at || comment.created_at }];
    }),
  ];
}

function reviewItem(review: Review): NewsItem | undefined {
  const { state, body, user } = review;
  if (state === "APPROVED") return { ...written("review", review, `${user.login} approved`), kind: "approved" };
  if (state === "CHANGES_REQUESTED") return written("review", review, `${user.login} requested changes`);
  // GitHub wraps each single comment on a line in a review with no body.
  if (state === "COMMENTED" && body.trim() !== "") return written("review", review, `${user.login} reviewed`);
  return undefined;
}

function written(keyPrefix: string, source: Comment | Review, title: string): NewsItem {
  return {
    key: `${keyPrefix}:${source.id}`,
    kind: "comment",
    title,
    text: source.body.replaceAll("\r\n", "\n").trim(),
    link: source.html_url,
    ...(!INSIDERS.has(source.author_association) && { isByOutsider: true }),
  };
}

function ending({ state, merged, merged_by: merger, closed_at: time, html_url: link }: Pull): Finding[] {
  if (state === "open") return [];
  const kind = merged ? "merged" : "closed";
  const title = !merged ? "Closed without merging" : merger ? `Merged by ${merger.login}` : "Merged";
  // A pull request can be reopened and closed again, so the key includes the time.
  return [{ item: { key: `${kind}:${time}`, kind, title, text: "", link }, time }];
}
