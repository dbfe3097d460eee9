/** `/diff`: lists the changed files, and uploads the patch. */
import { diffOf } from "../git/diff.ts";
import type { JobHandler } from "../pi/job-runner.ts";

export const handle: JobHandler<"diff"> = async (_input, { workspace, signal, uploadFile }) => {
  await workspace.changes.refresh();
  const { summary, patch } = await diffOf(workspace.record, signal);
  return { ...summary, upload: patch === "" ? null : await uploadFile("changes.diff", patch) };
};
