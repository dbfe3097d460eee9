/** Reads an issue or a pull request of the project, and what people have written on it. */
import * as v from "valibot";
import { describeError } from "../../../protocol/text.ts";
import {
  commentSchema,
  GhSetupError,
  GitHubError,
  lineCommentSchema,
  type Repository,
  repositoryApi,
  reviewSchema,
} from "../../github/worker/api.ts";
import type { Item } from "../contract.ts";
import { findLinks, fullNameOf, type Link } from "./references.ts";
import { matchRepository } from "./repositories.ts";

const text = v.nullish(v.string(), "");
const { user, author_association } = commentSchema.entries;

/** GitHub gives a pull request in this form too. */
export const issueSchema = v.object({
  number: v.number(),
  html_url: v.string(),
  title: v.string(),
  body: text,
  state: v.string(),
  user,
  author_association,
  labels: v.optional(v.array(v.object({ name: v.string() })), []),
  pull_request: v.optional(v.object({})),
});

const repositorySchema = v.object({ full_name: v.string(), default_branch: v.string() });

const pullSchema = v.object({
  ...issueSchema.entries,
  merged: v.boolean(),
  draft: v.optional(v.boolean(), false),
  mergeable_state: text,
  maintainer_can_modify: v.optional(v.boolean(), false),
  base: v.object({ ref: v.string(), repo: repositorySchema }),
  /** `repo` is null if the fork was deleted. */
  head: v.object({ ref: v.string(), sha: v.string(), repo: v.nullable(repositorySchema) }),
});

export type Issue = v.InferOutput<typeof issueSchema>;
export type Pull = v.InferOutput<typeof pullSchema>;

export function isPull(issue: Issue): issue is Pull {
  return "head" in issue;
}

export function itemOf(issue: Issue): Item {
  return { kind: isPull(issue) ? "pull" : "issue", number: issue.number, url: issue.html_url, title: issue.title };
}

export async function readIssue({ repository, number }: Link, signal: AbortSignal): Promise<Issue | Pull> {
  const api = repositoryApi(repository, signal);
  const readPull = (): Promise<Pull> => api.get(`/pulls/${number}`, pullSchema);
  const issue = await api.get(`/issues/${number}`, issueSchema).catch(async (error: unknown) => {
    if (!(error instanceof GitHubError) || ![403, 404, 410].includes(error.status ?? 0)) throw error;
    // A token can have access to pull requests without having access to issues.
    return readPull().catch(async () => Promise.reject(await explainMissing(error, repository, number, signal)));
  });
  // GitHub redirects the request for an issue that was transferred, possibly to a repository that is not the project's.
  const [actual] = findLinks(issue.html_url);
  if (actual && !(await matchRepository([{ ...repository, remote: "" }], actual.repository, signal)))
    throw new Error(`#${number} was moved to ${issue.html_url}. Use that link, in that repository's project.`);
  return issue.pull_request && !isPull(issue) ? readPull() : issue;
}

/** Reads what a message links to. With `isOptional`, a gh that is not set up is returned as an error, and not thrown. */
export async function readLinked(link: Link, isOptional: boolean, signal: AbortSignal): Promise<Issue | GhSetupError> {
  return readIssue(link, signal).catch((error: unknown) => {
    if (isOptional && error instanceof GhSetupError) return error;
    const otherWay = `To send the message without what the link leads to, write #${link.number} in its place.`;
    throw new Error(`${describeError(error)} ${otherWay}`, { cause: error });
  });
}

/** GitHub answers 404 both for a wrong number and for a repository that the account may not see. */
async function explainMissing(
  error: GitHubError,
  repository: Repository,
  number: number,
  signal: AbortSignal,
): Promise<Error> {
  if (error.status === 403) return error;
  const request = repositoryApi(repository, signal).get("", v.object({}));
  if ((await request.catch(() => null)) === null) return error;
  return new Error(`${fullNameOf(repository)} has no issue or pull request #${number}. Check the link or the number.`);
}

export interface Remark {
  readonly author: string;
  readonly association: string;
  /** An ISO 8601 time in UTC, so that text order is time order. */
  readonly time: string;
  readonly text: string;
  /** For a review, such as "APPROVED". */
  readonly verdict?: string;
  /** For a comment on a line, `PATH:LINE`. */
  readonly place?: string;
}

/** The comments, and a pull request's reviews and comments on lines. The oldest is first. */
export async function readRemarks(repository: Repository, issue: Issue, signal: AbortSignal): Promise<Remark[]> {
  const [api, { number }] = [repositoryApi(repository, signal), issue];
  const comments = await api.list(`/issues/${number}/comments?per_page=100`, commentSchema);
  const onLines = isPull(issue) ? await api.list(`/pulls/${number}/comments?per_page=100`, lineCommentSchema) : [];
  const reviews = isPull(issue) ? await api.list(`/pulls/${number}/reviews?per_page=100`, reviewSchema) : [];
  // GitHub shows gh's own account the review that it has yet to submit.
  const pending = new Set(reviews.flatMap(({ id, state }) => (state === "PENDING" ? id : [])));
  const remark = (source: Pick<Issue, "user" | "author_association" | "body">, time: string): Remark => ({
    author: source.user.login,
    association: source.author_association,
    time,
    text: source.body,
  });
  return [
    ...comments.map((comment) => remark(comment, comment.created_at)),
    ...reviews
      .filter(({ id, state, body }) => !pending.has(id) && (state !== "COMMENTED" || body.trim() !== ""))
      .map((review) => ({ ...remark(review, review.submitted_at), verdict: review.state })),
    ...onLines
      .filter((comment) => !pending.has(comment.pull_request_review_id ?? 0))
      .map((comment) => {
        const line = comment.line ?? (comment.original_line && `${comment.original_line} (outdated)`);
        return { ...remark(comment, comment.created_at), place: [comment.path, line || []].flat().join(":") };
      }),
  ].sort((a, b) => a.time.localeCompare(b.time));
}
