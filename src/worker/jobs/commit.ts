/** The Commit button of `/diff`. */
import { checkCommit } from "../git/commit.ts";
import type { JobHandler } from "../pi/job-runner.ts";
import { commitWork, readCurrentWork, showIfChanged } from "../pi/landing.ts";

export const handle: JobHandler<"commit"> = async ({ message, shown }, context) => {
  const state = await readCurrentWork(context);
  // A second press should say that there is nothing to commit, instead of posting a new diff.
  if (state.own.length === 0) await checkCommit(state);
  return (await showIfChanged(context, state, shown)) ?? commitWork(context, state, message);
};
