/** `/model`: changes the model of the session, and of the thread's later sessions. */
import { modelChoices, requireChoice } from "../pi/choices.ts";
import type { JobHandler } from "../pi/job-runner.ts";
import { modelSettingsOf, type ThinkingLevel } from "../pi/model-settings.ts";

export const handle: JobHandler<"model"> = async ({ wanted }, { session, workspace }) => {
  const { model } = requireChoice(await modelChoices(session), wanted, "model");
  await session.setModel(model);
  // pi resets the thinking level to the user's default whenever the model changes.
  const { thinking } = workspace.record;
  if (thinking !== null) session.setThinkingLevel(thinking as ThinkingLevel);
  workspace.update({ model: { provider: model.provider, id: model.id } });
  return modelSettingsOf(session);
};
