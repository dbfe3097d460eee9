/** One request to the thread's model, with no tools and outside its history. It counts towards the thread's spend. */
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import { describeRejection } from "../session/endings.ts";
import { textOf } from "../session/recorded-events.ts";
import { isAtCap, recordSpend } from "../session/spend.ts";
import type { Workspace } from "../session/workspace.ts";
import { findModelIfMissing } from "./model-settings.ts";

export async function askModel(
  { session, workspace }: { readonly session: AgentSession; readonly workspace: Workspace },
  systemPrompt: string,
  text: string,
  signal: AbortSignal,
): Promise<string> {
  if (isAtCap(workspace.record)) throw new Error("this thread has reached its spend cap. Raise it with /cap.");
  await findModelIfMissing(session, workspace);
  if (!session.model) throw new Error("pi has no model. Use /login.");
  const messages = [{ role: "user" as const, content: text, timestamp: Date.now() }];
  const reply = await session.modelRuntime.completeSimple(session.model, { systemPrompt, messages }, { signal });
  recordSpend(workspace, reply.usage.cost.total);
  if (reply.stopReason === "error" || reply.stopReason === "aborted")
    throw new Error(describeRejection(reply.errorMessage ?? "the model did not answer."));
  if (textOf(reply) === "") throw new Error("the model gave no answer. Ask again.");
  return textOf(reply);
}
