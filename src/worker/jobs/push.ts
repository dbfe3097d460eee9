/** The Push button of `/diff`. */
import { push } from "../git/push.ts";
import type { JobHandler } from "../pi/job-runner.ts";

export const handle: JobHandler<"push"> = async (_input, { workspace, signal, ask }) => {
  await workspace.changes.refresh();
  const { commit: _, ...result } = await push(workspace, {
    signal,
    confirm: async (question) => (await ask(question))?.button === "yes",
  });
  return result;
};
