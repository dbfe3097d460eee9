/** The pull requests that threads follow. A session process starts following one, and the supervisor polls it. */
import { join } from "node:path";
import * as v from "valibot";
import { writeFileAtomic } from "../../../host/atomic-file.ts";
import type { Home } from "../../../host/home.ts";
import { readStored } from "../../../host/workspace-records.ts";
import { repositoryOf, type ThreadPlace } from "../../../worker/git/thread-repository.ts";
import { upstreamFor } from "../../../worker/git/upstream.ts";
import { issueOf, type ThreadIssue } from "../../../worker/workspace/issue.ts";

const followedSchema = v.looseObject({
  url: v.string(),
  state: v.picklist(["open", "merged", "closed"]),
  /** Its latest commit, as it was last seen. */
  head: v.string(),
  /** The branch that was checked out when the thread opened it. */
  branch: v.optional(v.string()),
  /** The keys of the news that the Thread has stored. */
  seen: v.array(v.string()),
  /** When it last had a push or any news, and when to ask GitHub again. */
  activeAt: v.number(),
  dueAt: v.number(),
});
export type FollowedPullRequest = v.InferOutput<typeof followedSchema>;

export function readFollowed(home: Home, threadId: string): FollowedPullRequest | null {
  return readStored(join(home.pullRequests, `${threadId}.json`), followedSchema);
}

export function writeFollowed(home: Home, threadId: string, followed: FollowedPullRequest): void {
  writeFileAtomic(join(home.pullRequests, `${threadId}.json`), JSON.stringify(followed));
}

/**
 * Starts following the pull request, or goes on with it. The supervisor notices the change, and asks GitHub at once.
 * `known` has the keys of news that must not be reported.
 */
export function follow(home: Home, threadId: string, url: string, head: string, known: readonly string[] = []): void {
  const stored = readFollowed(home, threadId);
  const earlier = stored?.url === url ? stored : undefined;
  const seen = [...new Set([...(earlier?.seen ?? []), ...known])];
  writeFollowed(home, threadId, { ...earlier, url, state: "open", head, seen, activeAt: Date.now(), dueAt: 0 });
}

/** Follows the pull request that the thread has just opened from `branch`. */
export function followNew({ home, threadId }: ThreadPlace, url: string, head: string, branch: string | null): void {
  follow(home, threadId, url, head);
  const followed = readFollowed(home, threadId);
  if (followed && branch !== null) writeFollowed(home, threadId, { ...followed, branch });
}

/** The thread's open pull request, if a push from the branch that is checked out would go to it. */
export function findOpenPullRequest(place: ThreadPlace, checkedOut: string | null): FollowedPullRequest | null {
  const [followed, repository] = [readFollowed(place.home, place.threadId), repositoryOf(place)];
  if (followed?.state !== "open" || checkedOut === null) return null;
  if (followed.branch !== undefined) return followed.branch === checkedOut ? followed : null;
  return !repository?.state.upstream || upstreamFor(repository, checkedOut) ? followed : null;
}

/** The last commit of the thread's pull request, once that is merged. */
export function findMergedHead({ home, threadId }: ThreadPlace): string | undefined {
  const followed = readFollowed(home, threadId);
  return followed?.state === "merged" ? followed.head : undefined;
}

/** The issue that the thread works on, unless the pull request that it opened for it is merged. */
export function findUnresolvedIssue({ home, threadId, record }: ThreadPlace): ThreadIssue | undefined {
  const [issue, followed] = [issueOf(record), readFollowed(home, threadId)];
  return followed?.state === "merged" && followed.url === issue?.pullRequest ? undefined : issue;
}
