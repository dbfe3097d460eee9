/** `/thinking`: changes the thinking level of the session, and of the thread's later sessions. */
import { requireChoice, thinkingChoices } from "../pi/choices.ts";
import type { JobHandler } from "../pi/job-runner.ts";
import { modelSettingsOf } from "../pi/model-settings.ts";

export const handle: JobHandler<"thinking"> = ({ wanted }, { session, workspace }) => {
  const { level } = requireChoice(thinkingChoices(session), wanted, "thinking level of this model");
  session.setThinkingLevel(level);
  workspace.update({ thinking: level });
  return modelSettingsOf(session);
};
