/** `/model`. */
import { changeModel } from "../pi/change-model.ts";
import type { JobHandler } from "../pi/job-runner.ts";
import { modelSettingsOf } from "../pi/model-settings.ts";

export const handle: JobHandler<"model"> = async ({ wanted }, { session, workspace }) => {
  await changeModel(session, workspace, wanted);
  return modelSettingsOf(session);
};
