/** Decides which of a pull request's checks, comments and reviews are news. */
import type { PullRequestNews } from "../contract.ts";
import { type Activity, type CheckSource, type Comment, isCollaborator, type Pull, type Review } from "./activity.ts";
import { type Check, currentChecks, namesIn } from "./checks.ts";

export interface NewsItem {
  /** The same in every poll, and unique within the pull request. */
  readonly key: string;
  /** A `warning` is about tiller's access to the pull request, and its title is a whole sentence. */
  readonly kind: PullRequestNews["topic"] | "warning";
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
  readonly jobId?: number | undefined;
}

const SOURCE_NAMES: Readonly<Record<CheckSource, string>> = {
  checks: "the checks of other apps",
  statuses: "commit statuses",
  actions: "the runs of GitHub Actions",
};

/** Some apps are asked for checks on every commit and never answer, so the wait for a service has a limit. */
const SERVICE_WAIT_MS = 5 * 60_000;

/** Returns the oldest first, and the merge or the closing last. `seenKeys` is in the order in which they were reported. */
export function decideNews(activity: Activity, seenKeys: ReadonlySet<string>): Finding[] {
  const checks = currentChecks(activity);
  const findings = [
    ...hiddenSources(activity),
    ...unsuccessfulChecks(activity, checks),
    ...passedChecks(activity, checks, seenKeys),
    ...discussion(activity),
  ];
  findings.sort((a, b) => a.time.localeCompare(b.time));
  return [...findings, ...ending(activity.pull)].filter(({ item }) => !seenKeys.has(item.key));
}

/** The checks passed so recently that a slow service may still add its own. */
export function isEarlyPass({ item, time }: Finding, now: number): boolean {
  return item.kind === "checks-passed" && now - Date.parse(time) < SERVICE_WAIT_MS;
}

function hiddenSources({ hidden }: Activity): Finding[] {
  if (hidden.length === 0) return [];
  const names = new Intl.ListFormat("en", { type: "disjunction" }).format(hidden.map((source) => SOURCE_NAMES[source]));
  const title = `gh's token cannot read ${names}. Those are not reported for this pull request. To get them, run \`gh auth login\` on the machine, in place of a fine-grained token.`;
  return [{ item: { key: `hidden:${hidden.join()}`, kind: "warning", title, text: "" }, time: "" }];
}

/** A job's result is held back until its workflow run has finished, when the logs of all its jobs are complete. */
function unsuccessfulChecks({ pull, workflowRuns }: Activity, checks: readonly Check[]): Finding[] {
  const finished = checks.filter(
    ({ suite }) => !workflowRuns.some((run) => run.check_suite_id === suite && run.status !== "completed"),
  );
  const finding = (kind: NewsItem["kind"], { id, name, text, link, time, jobId }: Check): Finding => ({
    item: { key: `${id}:${pull.head.sha}`, kind, title: name, text, ...(link !== "" && { link }) },
    time,
    jobId,
  });
  return [...Map.groupBy(finished, ({ suite, id }) => suite ?? id).values()].flatMap((suite) => {
    const failed = suite.filter(({ state }) => state === "failed");
    const cancelled = suite.find(({ state }) => state === "cancelled");
    // When one job of a matrix fails, GitHub cancels the others, which is no news of its own.
    if (failed.length > 0 || !cancelled) return failed.map((check) => finding("check-failed", check));
    const name = namesIn(suite, "cancelled").join(", ");
    return [finding("check-cancelled", { ...cancelled, name, text: "", jobId: undefined })];
  });
}

function passedChecks({ pull, hidden }: Activity, checks: readonly Check[], seenKeys: ReadonlySet<string>): Finding[] {
  const passed = checks.filter(({ state }) => state === "passed").length;
  if (passed === 0 || checks.some(({ state }) => state !== "passed" && state !== "skipped")) return [];
  if (hidden.length > 0 && pull.mergeable_state === "unstable") return [];
  // Passing is news again if a failure on this commit was reported after it.
  const earlier = [...seenKeys].filter(
    (key) => key.includes(`:${pull.head.sha}`) && /^(check|status|run|passed):/.test(key),
  );
  if (earlier.at(-1)?.startsWith("passed:")) return [];
  const item: NewsItem = {
    key: `passed:${pull.head.sha}:${earlier.length}`,
    kind: "checks-passed",
    title: passed === 1 ? "1 check passed" : `${passed} checks passed`,
    text: namesIn(checks, "passed").join(", "),
    link: `${pull.html_url}/checks`,
  };
  const times = checks.map(({ time }) => time);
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
    ...(!isCollaborator(source.author_association) && { isByOutsider: true }),
  };
}

function ending({ state, merged, merged_by: merger, closed_at: time, html_url: link }: Pull): Finding[] {
  if (state === "open") return [];
  const kind = merged ? "merged" : "closed";
  const title = !merged ? "Closed without merging" : merger ? `Merged by ${merger.login}` : "Merged";
  // A pull request can be reopened and closed again, so the key includes the time.
  return [{ item: { key: `${kind}:${time}`, kind, title, text: "", link }, time }];
}
