/** The Push button of `/diff`. */
import { push } from "../git/push.ts";
import type { JobHandler } from "../pi/job-runner.ts";
import { readCurrentWork, showIfChanged } from "../pi/landing.ts";

export const handle: JobHandler<"push"> = async ({ shown }, context) => {
  const { workspace, signal, ask } = context;
  const state = await readCurrentWork(context);
  const changed = await showIfChanged(context, state, shown);
  if (changed) return changed;
  const { commit: _, ...result } = await push(workspace, state, {
    signal,
    confirm: async (question) => (await ask(question))?.button === "yes",
  });
  return { ...result, shown };
};
