/** `/compact`: has pi replace the older part of the session's history with a summary. */
import type { JobHandler } from "../pi/job-runner.ts";

export const handle: JobHandler<"compact"> = async ({ instructions }, { session }) => {
  const { tokensBefore } = await session.compact(instructions || undefined);
  return { kind: "compacted", tokens: Math.round(tokensBefore) };
};
