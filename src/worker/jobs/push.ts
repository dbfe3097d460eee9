/** The Push button of `/diff`. */
import { push } from "../git/operations.ts";
import type { JobHandler } from "../pi/job-runner.ts";

export const handle: JobHandler<"push"> = (_input, { workspace, signal }) => push(workspace.record, signal);
