/** A session's model and thinking level, as the thread shows them. */
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import type { JobResult } from "../../protocol/jobs.ts";
import { toOneLine } from "../session/one-line.ts";
import type { Workspace } from "../session/workspace.ts";

export type ThinkingLevel = AgentSession["thinkingLevel"];

export function modelNameOf(session: AgentSession): string {
  return toOneLine(session.model?.name ?? "");
}

export function modelSettingsOf(session: AgentSession): JobResult<"model"> {
  return { kind: "model", model: modelNameOf(session), thinking: session.thinkingLevel };
}

/**
 * A session that was opened before any login has no model, and pi does not look for one again. Returns undefined if the
 * session has one.
 */
export function findModelIfMissing(session: AgentSession, { record }: Workspace): Promise<void> | undefined {
  const { model, modelRuntime, settingsManager } = session;
  if (model && modelRuntime.getModel(model.provider, model.id)) return undefined;
  const usual = { provider: settingsManager.getDefaultProvider(), id: settingsManager.getDefaultModel() };
  return modelRuntime.refresh({ allowNetwork: false }).then(async () => {
    const available = await modelRuntime.getAvailable();
    const [found = available[0]] = [record.model, usual].flatMap((wanted) =>
      available.filter(({ provider, id }) => provider === wanted?.provider && id === wanted.id),
    );
    if (found) await session.setModel(found);
  });
}
