/** The jobs of a thread's pull request, and which of its buttons a diff has. */
import { SYSTEM_ID_PREFIX } from "../../../protocol/fields.ts";
import { defineSessionFeature } from "../../../worker/feature-api/session.ts";
import type { ThreadPlace } from "../../../worker/git/thread-repository.ts";
import { findMergedHead, findOpenPullRequest, setFixingAlone } from "../../github/worker/api.ts";
import { baseFinders } from "../../landing/worker/api.ts";
import { diffActions, type DiffAction, diffListeners, type WorkState } from "../../review/worker/api.ts";
import { changesOf } from "../../snapshots/worker/api.ts";
import { mergedCommits } from "../../worktrees/worker/api.ts";
import { contract, FIX_ID_PREFIX } from "../contract.ts";
import { findFollowedBase, findPullRequestBase } from "./base.ts";
import { handleInspect, handlePushFix } from "./keep-green.ts";
import { handleMarkReady, handleMerge } from "./merge.ts";
import { handlePullRequest } from "./open.ts";
import { proposePullRequest } from "./proposal.ts";
import { reportUnpushed } from "./unpushed.ts";

async function actionsFor(state: WorkState, place: ThreadPlace): Promise<DiffAction[]> {
  const [{ remote, branch, operation, hasChanges, own }, { record }] = [state, place];
  if (remote === null || branch === null || operation) return [];
  const action = { position: 40, lands: "push" } as const;
  if (findOpenPullRequest(place, branch))
    return [own.length > 0 ? { ...action, name: "update-pr", form: "uncommitted" } : { ...action, name: "push-pr" }];
  if (record.worktree && !hasChanges) return [];
  if ((await findPullRequestBase(record, remote, record.worktree?.branch ?? branch)) === null) return [];
  return [{ ...action, name: "open-pr", form: "branch" }];
}

export const pullRequests = defineSessionFeature(contract, {
  jobs: {
    "pull-request": handlePullRequest,
    "merge-pull-request": handleMerge,
    "mark-ready": handleMarkReady,
    "inspect-pull-request": handleInspect,
    "push-fix": handlePushFix,
  },
  onOpen(session) {
    // Reading the work waits for this listener to return. If it fails, `/diff` still has the button, or says why not.
    changesOf(session.workspace).afterChanges(async () => void reportUnpushed(session).catch(() => {}));
  },
  beforePrompt: [
    ({ workspace }, { id }) => {
      // The Thread's own requests to go on belong to the work that came before them.
      if (!id.startsWith(SYSTEM_ID_PREFIX)) setFixingAlone(workspace, id.startsWith(FIX_ID_PREFIX));
      return undefined;
    },
  ],
  contributions: [
    diffActions.contribute(actionsFor),
    diffListeners.contribute(proposePullRequest),
    baseFinders.contribute(findFollowedBase),
    mergedCommits.contribute(findMergedHead),
  ],
});
