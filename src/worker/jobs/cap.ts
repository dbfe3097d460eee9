/** `/cap`: sets the thread's spend cap. */
import type { JobHandler } from "../pi/job-runner.ts";
import { setCap } from "../session/spend.ts";

export const handle: JobHandler<"cap"> = ({ dollars }, { workspace }) => {
  setCap(workspace, dollars);
  return { kind: "cap", cap: dollars, spent: workspace.record.spent };
};
