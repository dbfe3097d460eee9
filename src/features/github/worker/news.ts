/** Reads what has happened to a pull request on GitHub. */
import { stripVTControlCharacters } from "node:util";
import { tail } from "../../../protocol/text.ts";
import { type Activity, commentSchema, lineCommentSchema, pullSchema, reviewSchema } from "./activity.ts";
import { isServiceExpected, NO_CHECKS, readChecks } from "./checks.ts";
import { GitHubError, type RepositoryApi, repositoryApi } from "./gh.ts";
import { decideNews, type Finding, isEarlyPass, type NewsItem } from "./news-decision.ts";
import { parsePullRequestUrl } from "./repository.ts";

export interface PullRequestNews {
  readonly state: "open" | "merged" | "closed";
  /** The full hash of the head commit. */
  readonly head: string;
  /** The oldest first. */
  readonly news: NewsItem[];
}

/** Leaves out the items whose keys are in `seenKeys`. Checks are reported only while the pull request is open. */
export async function readNews(
  url: string,
  seenKeys: ReadonlySet<string>,
  signal: AbortSignal,
): Promise<PullRequestNews> {
  const { repository, number } = parsePullRequestUrl(url);
  const api = repositoryApi(repository, signal);
  const activity = await readActivity(api, number);
  const { pull } = activity;
  const news: NewsItem[] = [];
  for (const finding of decideNews(activity, seenKeys)) {
    if (isEarlyPass(finding, Date.now()) && (await isServiceExpected(api, pull, activity))) continue;
    news.push(await withLog(api, finding));
  }
  return { state: pull.merged ? "merged" : pull.state, head: pull.head.sha, news };
}

/** The requests go one at a time, as GitHub asks of a client that polls. */
async function readActivity(api: RepositoryApi, number: number): Promise<Activity> {
  const pull = await api.get(`/pulls/${number}`, pullSchema);
  const checks = pull.state === "open" ? await readChecks(api, pull.head.sha) : NO_CHECKS;
  // A review is read before its comments, so that one which counts as submitted has all of them.
  const reviews = await api.list(`/pulls/${number}/reviews`, reviewSchema);
  const hasLineComments = pull.review_comments > 0 || reviews.length > 0;
  return {
    pull,
    ...checks,
    reviews,
    comments: pull.comments > 0 ? await api.list(`/issues/${number}/comments`, commentSchema) : [],
    lineComments: hasLineComments ? await api.list(`/pulls/${number}/comments`, lineCommentSchema) : [],
  };
}

async function withLog(api: RepositoryApi, { item, jobId }: Finding): Promise<NewsItem> {
  if (jobId === undefined) return item;
  const log = await api.text(`/actions/jobs/${jobId}/logs`).catch((error: unknown) => {
    // Logs come from another host, which a firewall may block for good. The failure is news even without its log.
    if (error instanceof GitHubError) return "";
    throw error;
  });
  return { ...item, text: endOfFailedStep(log) || item.text };
}

const EXCERPT_LIMIT = 3_000;

const TIMESTAMP = /^\uFEFF?\d{4}-\d\d-\d\dT[\d:.]+Z ?/;

/**
 * Extracts the part that explains a failure from the log of a job of GitHub Actions. The end of the step that failed,
 * without timestamps, colours or the runner's markers.
 */
export function endOfFailedStep(log: string): string {
  const lines = log.split(/\r?\n/).map((line) => line.replace(TIMESTAMP, ""));
  // The steps after the last error only upload reports and clean up.
  const end = lines.findLastIndex((line) => line.startsWith("##[error]"));
  const untilError = end === -1 ? lines : lines.slice(0, end + 1);
  // The runner opens each step with this marker. An earlier step can have the first error, and is then included.
  const firstError = untilError.findIndex((line) => line.startsWith("##[error]"));
  const start = untilError.findLastIndex((line, index) => index < firstError && line.startsWith("##[group]Run "));
  const text = untilError
    .slice(Math.max(start, 0))
    .filter((line) => line !== "##[endgroup]")
    .map((line) => stripVTControlCharacters(line).replace(/^##\[\w+\]/, ""))
    .join("\n")
    .trim();
  if (text.length <= EXCERPT_LIMIT) return text;
  // The excerpt starts at a line or a word, because a secret that was cut in two could no longer be found and hidden.
  const excerpt = tail(text, EXCERPT_LIMIT + 1);
  const lineBreak = excerpt.indexOf("\n");
  const isNear = lineBreak !== -1 && lineBreak < EXCERPT_LIMIT / 4;
  return isNear ? excerpt.slice(lineBreak + 1) : excerpt.replace(/^\S*\s?/, "");
}
