/** The Abort merge button. */
import { abortMerge } from "../git/merge.ts";
import { requireRepository } from "../git/thread-repository.ts";
import type { JobHandler } from "../pi/job-runner.ts";

export const handle: JobHandler<"abort-merge"> = (_input, { workspace }) => abortMerge(requireRepository(workspace));
