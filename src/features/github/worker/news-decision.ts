/** Decides which of a pull request's checks, comments and reviews are news. */
import { type Activity, type CheckSource, type Comment, isCollaborator, type Pull, type Review } from "./activity.ts";
import { type Check, currentChecks, namesIn } from "./checks.ts";
import { visibleText } from "./visible-text.ts";

/** A comment on the code. `place` is its file and line. */
interface LineComment {
  readonly place: string;
  readonly text: string;
}

type CheckTopic = "check-failed" | "check-cancelled" | "checks-passed";
type Topic = CheckTopic | "conflict" | "behind" | "comment" | "approved" | "merged" | "closed";

export interface NewsItem {
  /** The same in every poll, and unique within the pull request. */
  readonly key: string;
  /** A `warning` is about tiller's access to the pull request, and its title is a whole sentence. */
  readonly kind: Topic | "warning";
  readonly title: string;
  readonly text: string;
  readonly link?: string;
  /** A review's comments on the code. */
  readonly comments?: readonly LineComment[];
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
    ...discussion(activity, seenKeys),
  ];
  findings.sort((a, b) => a.time.localeCompare(b.time));
  return [...findings, ...mergeObstacles(activity.pull), ...ending(activity.pull)].filter(
    ({ item }) => !seenKeys.has(item.key),
  );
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

function discussion({ comments, reviews, lineComments }: Activity, seenKeys: ReadonlySet<string>): Finding[] {
  const unseen = lineComments.filter(({ id }) => !seenKeys.has(`line:${id}`));
  const byReview = Map.groupBy(unseen, (comment) => comment.pull_request_review_id ?? null);
  return [
    ...comments.map((comment) => ({
      item: written("comment", comment, `${comment.user.login} commented`),
      time: comment.created_at,
    })),
    ...reviews.flatMap((review) => {
      const item = reviewItem(review, byReview.get(review.id) ?? []);
      return item ? [{ item, time: review.submitted_at }] : [];
    }),
    ...(byReview.get(null) ?? []).map((comment) => ({ item: lineItem(comment), time: comment.created_at })),
  ];
}

/** A review is one item, with all of its comments. */
function reviewItem(review: Review, lines: Activity["lineComments"]): NewsItem | undefined {
  const { state, body, user } = review;
  // GitHub shows gh's own account the drafts of a review that it has not submitted.
  if (state === "PENDING") return undefined;
  const comments = lines.map((line) => ({ place: placeOf(line), text: textOf(line) }));
  const item = (verb: string): NewsItem => ({
    ...written("review", review, `${user.login} ${verb}`),
    ...(comments.length > 0 && { comments }),
  });
  if (state === "APPROVED") return { ...item("approved"), kind: "approved" };
  if (state === "CHANGES_REQUESTED") return item("requested changes");
  if (lines.length > 1 || (body.trim() !== "" && (state === "COMMENTED" || lines.length > 0))) return item("reviewed");
  // GitHub wraps each single comment on a line, and each reply, in a review with no body.
  return lines[0] && lineItem(lines[0]);
}

function lineItem(comment: Activity["lineComments"][number]): NewsItem {
  return written("line", comment, `${comment.user.login} on ${placeOf(comment)}`);
}

function placeOf({ path, line, original_line: originalLine }: Activity["lineComments"][number]): string {
  return (line ?? originalLine) ? `${path}:${line ?? originalLine}` : path;
}

function textOf({ body }: Comment | Review): string {
  return visibleText(body);
}

/** GitHub says "behind" only if the base's rules require a branch to be up to date. Each is news once for a commit. */
function mergeObstacles({ state, mergeable_state: mergeable, head, base, html_url: link }: Pull): Finding[] {
  const kind = mergeable === "dirty" ? "conflict" : mergeable === "behind" ? "behind" : null;
  if (state !== "open" || kind === null) return [];
  return [{ item: { key: `${kind}:${head.sha}`, kind, title: base?.ref || "its base", text: "", link }, time: "" }];
}

function written(keyPrefix: string, source: Comment | Review, title: string): NewsItem {
  return {
    key: `${keyPrefix}:${source.id}`,
    kind: "comment",
    title,
    text: textOf(source),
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
