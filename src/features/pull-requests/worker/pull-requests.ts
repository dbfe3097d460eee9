/** Opens and merges pull requests on GitHub. */
import { createHash } from "node:crypto";
import * as v from "valibot";
import { FILES_LISTED } from "../../../protocol/fields.ts";
import { FinalError } from "../../../protocol/final-error.ts";
import {
  type CheckReports,
  currentChecks,
  GitHubError,
  namesIn,
  NO_CHECKS,
  parsePullRequestUrl,
  readChecks,
  type Repository,
  repositoryApi,
  type Review,
  reviewSchema,
} from "../../github/worker/api.ts";
import type { MergeConcerns, NotMerged } from "../contract.ts";

interface NewPullRequest {
  readonly repository: Repository;
  /** Where `branch` was pushed: `repository` itself, or a fork of it. */
  readonly headRepository: Repository;
  readonly base: string;
  readonly branch: string;
  readonly title: string;
  readonly body: string;
  readonly isDraft?: boolean;
}

interface CreatedPullRequest {
  readonly url: string;
  readonly number: number;
  /** The branch already had an open pull request, whose base, title and body are unchanged. */
  readonly existed: boolean;
  readonly isDraft: boolean;
}

/** In order of preference, each with the setting of a repository that allows it. */
const MERGE_METHODS = [
  ["merge", "allow_merge_commit"],
  ["squash", "allow_squash_merge"],
  ["rebase", "allow_rebase_merge"],
] as const;

const HEAD_MOVED = "the pull request has new commits. Review them, and merge again.";
const NOT_MERGEABLE = "the pull request has conflicts with its base branch. Merge that into it, and push.";

/** By `mergeable_state`. The API lets an administrator bypass branch protection unasked, so tiller refuses first. */
const MERGE_OBSTACLES: Readonly<Record<string, string>> = {
  dirty: NOT_MERGEABLE,
  behind: "the pull request is behind its base branch. Merge that into it, and push.",
  blocked: "the base branch's rules block the merge. See on GitHub which review or check is missing.",
  draft: "the pull request is a draft. Mark it as ready first.",
};

const addressSchema = v.object({ html_url: v.string(), number: v.number(), draft: v.optional(v.boolean(), false) });
const mergeStateSchema = v.object({
  node_id: v.optional(v.string(), ""),
  author_association: v.optional(v.string(), ""),
  base: v.object({ ref: v.string() }),
  state: v.string(),
  merged: v.boolean(),
  draft: v.optional(v.boolean(), false),
  mergeable_state: v.string(),
  head: v.object({ sha: v.pipe(v.string(), v.hexadecimal()), ref: v.string() }),
});
type PullState = v.InferOutput<typeof mergeStateSchema>;

// GitHub leaves these settings out for an account that may not see them.
const allowed = v.optional(v.boolean(), true);
const settingsSchema = v.object({
  allow_merge_commit: allowed,
  allow_squash_merge: allowed,
  allow_rebase_merge: allowed,
});

export async function createPullRequest(request: NewPullRequest, signal: AbortSignal): Promise<CreatedPullRequest> {
  const { repository, headRepository, base, branch, title, body, isDraft } = request;
  const api = repositoryApi(repository, signal);
  // The owner or the fork may have been renamed since the remote was added, and GitHub matches only the current name.
  const fork = await repositoryApi(headRepository, signal).get("", v.object({ full_name: v.string() }));
  const head = `${fork.full_name.split("/")[0]}:${branch}`;
  const [existing] = await api.get(`/pulls?state=open&head=${encodeURIComponent(head)}`, v.array(addressSchema));
  if (existing) return { url: existing.html_url, number: existing.number, existed: true, isDraft: existing.draft };
  // Without `head_repo`, a fork that has the same owner as its parent cannot be told from the parent.
  const isSibling = headRepository.owner === repository.owner && headRepository.name !== repository.name;
  const fields = {
    title,
    body,
    base,
    head,
    ...(isDraft && { draft: true }),
    ...(isSibling && { head_repo: fork.full_name }),
  };
  const created = await api.send("POST", "/pulls", fields, addressSchema).catch((error: unknown) => {
    throw explainRefusal(error, request);
  });
  return { url: created.html_url, number: created.number, existed: false, isDraft: created.draft };
}

function explainRefusal(error: unknown, { repository, base, branch }: NewPullRequest): unknown {
  if (!(error instanceof GitHubError) || error.status !== 422) return error;
  if (error.reason.includes("No commits between"))
    return new FinalError(`there are no commits between ${base} and ${branch}. Commit the changes first.`);
  if (/draft pull requests are not supported/i.test(error.reason))
    return new FinalError(
      `${branch} is pushed, but GitHub allows no drafts in ${repository.owner}/${repository.name}. Press Open PR again, and choose "Ready for review".`,
    );
  if (error.reason.includes("base invalid"))
    return new Error(`${repository.owner}/${repository.name} has no branch ${base}. Push it, or choose another base.`);
  if (error.reason.includes("head invalid")) return new Error(`${branch} is not on ${repository.host}. Push it first.`);
  return error;
}

export function readPull(url: string, signal: AbortSignal): Promise<PullState> {
  const { repository, number } = parsePullRequestUrl(url);
  return repositoryApi(repository, signal).get(`/pulls/${number}`, mergeStateSchema);
}

export async function markReady(url: string, { node_id: id }: PullState, signal: AbortSignal): Promise<void> {
  const query =
    "mutation($id: ID!) { markPullRequestReadyForReview(input: { pullRequestId: $id }) { pullRequest { isDraft } } }";
  await repositoryApi(parsePullRequestUrl(url).repository, signal).mutate(query, { id });
}

interface MergeState extends CheckReports {
  readonly pull: PullState;
  readonly reviews: readonly Review[];
}

export async function readMergeState(url: string, signal: AbortSignal): Promise<MergeState> {
  const { repository, number } = parsePullRequestUrl(url);
  const api = repositoryApi(repository, signal);
  const pull = await api.get(`/pulls/${number}`, mergeStateSchema);
  if (pull.state !== "open") return { pull, ...NO_CHECKS, reviews: [] };
  const checks = await readChecks(api, pull.head.sha);
  return { pull, ...checks, reviews: await api.list(`/pulls/${number}/reviews`, reviewSchema) };
}

/** Merges only if the head commit is still `head`, a full hash. Does nothing if that commit was merged already. */
export async function mergePullRequest(url: string, head: string, signal: AbortSignal): Promise<void> {
  const { repository, number } = parsePullRequestUrl(url);
  const api = repositoryApi(repository, signal);
  const pull = await api.get(`/pulls/${number}`, mergeStateSchema);
  if (pull.merged && pull.head.sha === head) return;
  const obstacle = findMergeObstacle(pull, head);
  if (obstacle !== undefined) throw new FinalError(obstacle);
  const settings = await api.get("", settingsSchema);
  for (const [method] of MERGE_METHODS.filter(([, setting]) => settings[setting])) {
    try {
      await api.send("PUT", `/pulls/${number}/merge`, { sha: head, merge_method: method }, v.unknown());
      return;
    } catch (error) {
      if (!(error instanceof GitHubError)) throw error;
      if (error.status === 409) throw new FinalError(HEAD_MOVED, { cause: error });
      if (error.status !== 405) throw error;
      if (/not mergeable|merge conflicts/i.test(error.reason)) throw new FinalError(NOT_MERGEABLE, { cause: error });
      // A rule of the base branch, such as linear history, can forbid a method that the repository allows.
      if (!/(?:merge commits|merges) are not allowed|not contain merge commits/i.test(error.reason))
        throw new Error(`${error.message} Merge it on GitHub.`, { cause: error });
    }
  }
  throw new Error("the base branch allows none of the repository's merge methods. Change its rules on GitHub.");
}

export function findMergeObstacle(pull: PullState, head: string): string | undefined {
  if (pull.merged) return "the pull request was merged already, with other commits. See it on GitHub.";
  if (pull.state !== "open") return "the pull request is closed. Reopen it on GitHub.";
  if (pull.head.sha !== head) return HEAD_MOVED;
  return MERGE_OBSTACLES[pull.draft ? "draft" : pull.mergeable_state];
}

/** Only a worktree's branch can be updated from its base. */
export function findRemedy({ draft, mergeable_state: state }: PullState, hasWorktree: boolean): NotMerged["remedy"] {
  if (draft || state === "draft") return "mark-ready";
  return hasWorktree && (state === "dirty" || state === "behind") ? "update-base" : null;
}

/** The thread's work that the pull request does not have. */
export interface LocalWork {
  readonly unpushedCommits: readonly string[];
  readonly uncommittedPaths: readonly string[];
  /** Says that the project's check is not known to pass on the pull request's files. */
  readonly check?: string | undefined;
}

interface MergeFacts extends CheckReports, LocalWork {
  readonly mergeableState: string;
  readonly reviews: readonly Review[];
}

interface Assessment {
  readonly concerns: MergeConcerns;
  /** What a button must carry to merge in spite of the concerns. It is empty if there are none. */
  readonly fingerprint: string;
}

/** Decides what a person should see before Merge PR goes ahead. */
export function assessMerge(facts: MergeFacts): Assessment {
  const { hidden, mergeableState, unpushedCommits, uncommittedPaths, check } = facts;
  const checks = currentChecks(facts);
  const [failed, cancelled, pending] = [
    namesIn(checks, "failed"),
    namesIn(checks, "cancelled"),
    namesIn(checks, "pending"),
  ];
  const changesRequestedBy = findObjectors(facts.reviews);
  // "clean" is GitHub's word for a pull request whose checks have all passed, including those that the token cannot read.
  const hasUnreadChecks = hidden.length > 0 && !["clean", "has_hooks"].includes(mergeableState);
  const items = [
    ...[...failed, ...cancelled].map((name) => `check ${name}`),
    // Checks that pass while the person decides do not make the button useless.
    ...(pending.length > 0 || hasUnreadChecks ? ["undecided"] : []),
    ...changesRequestedBy.map((login) => `review ${login}`),
    ...unpushedCommits.map((commit) => `commit ${commit}`),
    ...uncommittedPaths.map((path) => `file ${path}`),
    ...(check === undefined ? [] : [check]),
  ];
  const listed = (names: readonly string[]): MergeConcerns["failed"] => ({
    names: names.slice(0, FILES_LISTED),
    count: names.length,
  });
  return {
    concerns: {
      failed: listed(failed),
      cancelled: listed(cancelled),
      pending: listed(pending),
      changesRequestedBy: listed(changesRequestedBy),
      hasUnreadChecks,
      unpushedCommits: unpushedCommits.length,
      uncommittedFiles: uncommittedPaths.length,
      ...(check !== undefined && { check }),
    },
    fingerprint:
      items.length > 0 ? createHash("sha256").update(items.sort().join("\0")).digest("hex").slice(0, 12) : "",
  };
}

/** A request for changes stands until its author approves or it is dismissed. `reviews` has the oldest first. */
function findObjectors(reviews: readonly Review[]): string[] {
  const verdicts = reviews.filter(({ state }) => ["APPROVED", "CHANGES_REQUESTED", "DISMISSED"].includes(state));
  const latest = new Map(verdicts.map(({ user, state }) => [user.login, state]));
  return [...latest].flatMap(([login, state]) => (state === "CHANGES_REQUESTED" ? login : []));
}
