/** What other features can tell the clean-up of a worktree. Contribute to it both in the session and in the supervisor. */
import { ContributionPoint } from "../../../protocol/contract.ts";
import type { ThreadPlace } from "../../../worker/git/thread-repository.ts";

/** Returns a commit of the thread's that is known to be merged, although git may not show that yet. */
export const mergedCommits = new ContributionPoint<(place: ThreadPlace) => string | undefined>();

export { withholdIgnoredFiles } from "./added-files.ts";
export { installInputsOf } from "./lockfiles.ts";
export { findOwnUntrackedFiles } from "./own-work.ts";
export { listRepositories, protectFromSetup, SAVED_FILES } from "./untracked-files.ts";
