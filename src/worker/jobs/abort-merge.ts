/** The Abort merge button. */
import { abortMerge } from "../git/merge.ts";
import { requireRepository } from "../git/thread-repository.ts";
import type { JobHandler } from "../pi/job-runner.ts";
import { readCurrentWork, showIfChanged } from "../pi/landing.ts";

export const handle: JobHandler<"abort-merge"> = async ({ shown }, context) => {
  const repository = requireRepository(context.workspace);
  const state = await readCurrentWork(context);
  const changed = state.summary.isMerging ? await showIfChanged(context, state, shown) : null;
  return changed ?? context.workspace.changes.trackJob(() => abortMerge(repository));
};
