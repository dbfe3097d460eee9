/** `/compact`: has pi replace the older part of the session's history with a summary. */
import { describeError } from "../../protocol/text.ts";
import type { JobHandler } from "../pi/job-runner.ts";
import { describeRejection } from "../session/endings.ts";

export const handle: JobHandler<"compact"> = async ({ instructions }, { session }) => {
  const { tokensBefore } = await session.compact(instructions || undefined).catch((error: unknown) => {
    throw new Error(describeRejection(describeError(error)), { cause: error });
  });
  return { kind: "compacted", tokens: Math.round(tokensBefore) };
};
