/** `/diff`: the thread's changes. */
import type { JobHandler } from "../pi/job-runner.ts";
import { readCurrentWork, showWork } from "../pi/landing.ts";

export const handle: JobHandler<"diff"> = async (_input, context) => showWork(context, await readCurrentWork(context));
