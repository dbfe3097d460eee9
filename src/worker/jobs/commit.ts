/** The Commit button of `/diff`. */
import { commit } from "../git/commit.ts";
import type { JobHandler } from "../pi/job-runner.ts";

export const handle: JobHandler<"commit"> = async ({ message }, { workspace, signal }) => {
  await workspace.changes.refresh();
  return commit(workspace.record, message, signal).finally(() => workspace.upkeep?.publish());
};
