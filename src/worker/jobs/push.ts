/** The Push button of `/diff`. */
import { push } from "../git/push.ts";
import type { JobHandler } from "../pi/job-runner.ts";

export const handle: JobHandler<"push"> = async (_input, { workspace, signal }) => {
  await workspace.changes.refresh();
  return push(workspace.record, signal);
};
