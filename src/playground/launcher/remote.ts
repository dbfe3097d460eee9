/** Gives the sample a remote on the stand-in for GitHub, with an issue, a CI check and a reviewer. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Defer } from "../../cli/lifecycle.ts";
import { createLog } from "../../host/log.ts";
import { describeError } from "../../protocol/text.ts";
import { type GitHubStandIn, type Head, startGitHub } from "../github/server.ts";
import { DOCS_FAILURE, EXTRA_TEST, README, SAMPLE_ISSUE, SOURCE, TESTS } from "../sample/files.ts";
import { addRemote } from "../sample/project.ts";
import { SAMPLE_REPOSITORY } from "../view.ts";

/**
 * The worker inherits this process's environment, so afterwards its git and gh reach the stand-in and no real remote.
 * Never call this if the worker is to serve a folder of the user's. Returns false if the sample is not a repository.
 */
export async function hostSample(sample: string, folder: string, defer: Defer): Promise<boolean> {
  if (!existsSync(join(sample, ".git"))) return false;
  const github = await startGitHub(folder);
  defer(() => github.close());
  await addRemote(sample, await github.addRepository(SAMPLE_REPOSITORY, sample));
  const { title, body, comment } = SAMPLE_ISSUE;
  const { number } = github.openIssue(SAMPLE_REPOSITORY, { title, body, author: "reporter", isByOutsider: true });
  github.comment(number, { author: "maintainer", body: comment });
  defer(startBots(github));
  Object.assign(process.env, github.env);
  return true;
}

// The sample's CI check and its reviewer. Both judge the commit that was really pushed. They only read it, because
// running its code here would bypass the sandbox.

const POLL_MS = 1_000;
const CHECK = "docs";
const REVIEWER = "review-bot[bot]";

/** Returns a function that stops them. */
function startBots(github: GitHubStandIn): () => void {
  const judged = new Map<number, string>();
  const timer = setInterval(() => {
    try {
      for (const { number, state } of github.pullRequests()) {
        const head = state === "open" && github.head(number);
        if (!head || judged.get(number) === head.commit) continue;
        const isFirstPush = !judged.has(number);
        judged.set(number, head.commit);
        judge(github, number, head, isFirstPush);
      }
    } catch (error) {
      createLog("playground", "warn").warn(`A pull request could not be checked. ${describeError(error)}`);
    }
  }, POLL_MS);
  return () => clearInterval(timer);
}

function judge(github: GitHubStandIn, number: number, head: Head, isFirstPush: boolean): void {
  const changed = head.changedFiles();
  const changesSource = changed.includes(SOURCE);
  if (changesSource && !changed.includes(README)) github.failCheck(number, CHECK, DOCS_FAILURE);
  else github.passCheck(number, CHECK);
  if (isFirstPush && changesSource && !head.read(TESTS)?.includes(EXTRA_TEST))
    github.review(number, {
      author: REVIEWER,
      state: "COMMENTED",
      body: "The fix looks right.",
      comments: [{ path: SOURCE, line: 4, body: "Please add a test for a party of one." }],
    });
}
