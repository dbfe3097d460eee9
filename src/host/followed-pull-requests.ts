/** The pull requests that threads follow. A session process starts following one, and the supervisor polls it. */
import { join } from "node:path";
import * as v from "valibot";
import { writeFileAtomic } from "./atomic-file.ts";
import type { Home } from "./home.ts";
import { readStored } from "./workspace-records.ts";

const schema = v.looseObject({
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
export type FollowedPullRequest = v.InferOutput<typeof schema>;

export function readFollowed(home: Home, threadId: string): FollowedPullRequest | null {
  return readStored(join(home.pullRequests, `${threadId}.json`), schema);
}

export function writeFollowed(home: Home, threadId: string, followed: FollowedPullRequest): void {
  writeFileAtomic(join(home.pullRequests, `${threadId}.json`), JSON.stringify(followed));
}

/** Starts following the pull request, or goes on with it. The supervisor notices the change, and asks GitHub at once. */
export function follow(home: Home, threadId: string, url: string, head: string): void {
  const earlier = readFollowed(home, threadId);
  const seen = earlier?.url === url ? earlier.seen : [];
  writeFollowed(home, threadId, { url, state: "open", head, seen, activeAt: Date.now(), dueAt: 0 });
}
