/** Merge PR. */
import { follow, readFollowed } from "../../host/followed-pull-requests.ts";
import { mergePullRequest } from "../github/pull-requests.ts";
import type { JobHandler } from "../pi/job-runner.ts";

export const handle: JobHandler<"merge-pull-request"> = async ({ head }, { workspace: { home, threadId }, signal }) => {
  const followed = readFollowed(home, threadId);
  if (!followed) throw new Error("this thread follows no pull request. Use /diff, and press Open PR.");
  await mergePullRequest(followed.url, head, signal);
  follow(home, threadId, followed.url, head);
  return {};
};
