/** A session's model and thinking level, as the thread shows them. */
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import type { JobResult } from "../../protocol/jobs.ts";
import { toOneLine } from "../session/one-line.ts";

export type ThinkingLevel = AgentSession["thinkingLevel"];

export function modelNameOf(session: AgentSession): string {
  return toOneLine(session.model?.name ?? "");
}

export function modelSettingsOf(session: AgentSession): JobResult<"model"> {
  return { kind: "model", model: modelNameOf(session), thinking: session.thinkingLevel };
}
