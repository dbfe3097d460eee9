/** Changes the model of a session, and of its thread's later sessions. */
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import type { Workspace } from "../session/workspace.ts";
import { modelChoices, requireChoice } from "./choices.ts";
import type { ThinkingLevel } from "./model-settings.ts";

/** `wanted` is the model's name as a person typed or picked it. */
export async function changeModel(session: AgentSession, workspace: Workspace, wanted: string): Promise<void> {
  const { model } = requireChoice(await modelChoices(session), wanted, "model");
  await session.setModel(model);
  // pi resets the thinking level to the user's default whenever the model changes.
  const { thinking } = workspace.record;
  if (thinking !== null) session.setThinkingLevel(thinking as ThinkingLevel);
  workspace.update({ model: { provider: model.provider, id: model.id } });
}
