/** `/model`, `/thinking` and `/cap`. */
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import type { ResultOf } from "../../protocol/contract.ts";
import { FinalError } from "../../protocol/final-error.ts";
import { defineSessionFeature, type JobHandler } from "../../worker/feature-api/session.ts";
import { createChoice, requireChoice } from "../../worker/pi/choices.ts";
import { changeModel, modelNameOf, type ThinkingLevel } from "../../worker/pi/models.ts";
import type { FullChoice } from "../../worker/session/ipc.ts";
import { contract, type jobs } from "./contract.ts";

/** `/model`. */
const handleModel: JobHandler<typeof jobs.model> = async ({ wanted }, { session, workspace }) => {
  await changeModel(session, workspace, wanted);
  return modelSettingsOf(session);
};

/** `/thinking`: changes the thinking level of the session, and of the thread's later sessions. */
const handleThinking: JobHandler<typeof jobs.thinking> = ({ wanted }, { session, workspace }) => {
  const { level } = requireChoice(thinkingChoices(session), wanted, "thinking level of this model");
  session.setThinkingLevel(level);
  workspace.preferences.setThinking(level);
  return modelSettingsOf(session);
};

/** `/cap`: sets the thread's spend cap. */
const handleCap: JobHandler<typeof jobs.cap> = ({ dollars }, { workspace }) => {
  if (workspace.record.payerId !== undefined)
    throw new FinalError("this thread shares the spend cap of the thread that started it. Use /cap there.");
  workspace.spend.setCap(dollars);
  const { spent, isShared } = workspace.spend.total;
  return { kind: "cap", cap: dollars, spent, ...(isShared && { isShared }) };
};

function modelSettingsOf(session: AgentSession): ResultOf<typeof jobs.model> {
  return { kind: "model", model: modelNameOf(session), thinking: session.thinkingLevel };
}

function thinkingChoices(session: AgentSession): (FullChoice & { readonly level: ThinkingLevel })[] {
  return session.getAvailableThinkingLevels().map((level) => ({ ...createChoice(level, level), level }));
}

export const settings = defineSessionFeature(contract, {
  jobs: { model: handleModel, thinking: handleThinking, cap: handleCap },
  queries: { thinking: async (_input, { loadSession }) => thinkingChoices(await loadSession()) },
});
