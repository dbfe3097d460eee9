/** The Commit button of `/diff`. */
import { commit } from "../git/operations.ts";
import type { JobHandler } from "../pi/job-runner.ts";

export const handle: JobHandler<"commit"> = async ({ message }, { workspace, signal }) => {
  await workspace.refreshTouched();
  return commit(workspace.record, message, signal);
};
