/** The pull requests that threads follow. A session process starts following one, and the supervisor polls it. */
import { join } from "node:path";
import * as v from "valibot";
import { writeFileAtomic } from "../../../host/atomic-file.ts";
import type { Home } from "../../../host/home.ts";
import { readStored } from "../../../host/workspace-records.ts";
import type { ThreadPlace } from "../../../worker/git/thread-repository.ts";

const followedSchema = v.looseObject({
  url: v.string(),
  state: v.picklist(["open", "merged", "closed"]),
  /** Its latest commit, as it was last seen. */
  head: v.string(),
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
  const earlier = readFollowed(home, threadId);
  const seen = [...new Set([...(earlier?.url === url ? earlier.seen : []), ...known])];
  writeFollowed(home, threadId, { url, state: "open", head, seen, activeAt: Date.now(), dueAt: 0 });
}

/** The last commit of the thread's pull request, once that is merged. */
export function findMergedHead({ home, threadId }: ThreadPlace): string | undefined {
  const followed = readFollowed(home, threadId);
  return followed?.state === "merged" ? followed.head : undefined;
}
