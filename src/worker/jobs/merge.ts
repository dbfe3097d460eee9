/** The Merge button of `/diff`. */
import { merge } from "../git/merge.ts";
import type { JobHandler } from "../pi/job-runner.ts";

export const handle: JobHandler<"merge"> = (_input, { workspace, signal }) => merge(workspace.record, signal);
