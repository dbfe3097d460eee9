/** A session's model: naming it, choosing it, and asking it something beside the conversation. */
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import { toOneLine } from "../../protocol/text.ts";
import { describeRejection } from "../session/endings.ts";
import { textOf } from "../session/recorded-events.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { modelChoices, requireChoice } from "./choices.ts";

export type ThinkingLevel = AgentSession["thinkingLevel"];

export function modelNameOf(session: AgentSession): string {
  return toOneLine(session.model?.name ?? "");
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

/** Changes the model of the session, and of its thread's later sessions. `wanted` is the model's name as a person typed or picked it. */
export async function changeModel(session: AgentSession, workspace: Workspace, wanted: string): Promise<void> {
  const { model } = requireChoice(await modelChoices(session), wanted, "model");
  await session.setModel(model);
  // pi resets the thinking level to the user's default whenever the model changes.
  const { thinking } = workspace.record;
  if (thinking !== null) session.setThinkingLevel(thinking as ThinkingLevel);
  workspace.preferences.setModel(model);
}

/** One request to the thread's model, with no tools and outside its history. It counts towards the thread's spend. */
export async function askModel(
  { session, workspace }: { readonly session: AgentSession; readonly workspace: Workspace },
  systemPrompt: string,
  text: string,
  signal: AbortSignal,
): Promise<string> {
  if (workspace.spend.isAtCap) throw new Error("this thread has reached its spend cap. Raise it with /cap.");
  await findModelIfMissing(session, workspace);
  if (!session.model) throw new Error("pi has no model. Use /login.");
  const messages = [{ role: "user" as const, content: text, timestamp: Date.now() }];
  const reply = await session.modelRuntime.completeSimple(session.model, { systemPrompt, messages }, { signal });
  workspace.spend.add(reply.usage.cost.total);
  if (reply.stopReason === "error" || reply.stopReason === "aborted")
    throw new Error(describeRejection(reply.errorMessage ?? "the model did not answer."));
  if (textOf(reply) === "") throw new Error("the model gave no answer. Ask again.");
  return textOf(reply);
}
