/** The note with which a result says that the project's check is not known to pass on what was landed. */
import type { JobContext } from "../../../worker/feature-api/session.ts";
import { describeCheck, warnOfCheck } from "../../checks/worker/api.ts";
import { readCurrentWork } from "../../review/worker/api.ts";

/** Call it after the work is done, because a hook or a merge can change the files. */
export async function readCheckWarning(context: JobContext): Promise<string | undefined> {
  const { workspace } = context;
  if (!workspace.record.project.check) return undefined;
  // What has been landed must be reported even if the files cannot be read now.
  const state = await readCurrentWork(context).catch(() => null);
  return (state && warnOfCheck(describeCheck(workspace, state))) ?? undefined;
}
