/** Reads what has happened to a pull request on GitHub. */
import { type Activity, commentSchema, lineCommentSchema, pullSchema, reviewSchema } from "./activity.ts";
import { GitHubError, type RepositoryApi, repositoryApi } from "./api.ts";
import { endOfFailedStep } from "./job-log.ts";
import { decideNews, type Finding, isEarlyPass, type NewsItem } from "./news-decision.ts";
import { isServiceExpected, NO_CHECKS, readChecks } from "./read-checks.ts";
import { parsePullRequestUrl } from "./repository.ts";

export type { NewsItem };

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
  return {
    pull,
    ...(pull.state === "open" ? await readChecks(api, pull.head.sha) : NO_CHECKS),
    comments: pull.comments > 0 ? await api.list(`/issues/${number}/comments`, commentSchema) : [],
    // Reviews are read after their comments, so that a comment of a pending review is always recognised as one.
    lineComments: pull.review_comments > 0 ? await api.list(`/pulls/${number}/comments`, lineCommentSchema) : [],
    reviews: await api.list(`/pulls/${number}/reviews`, reviewSchema),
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
