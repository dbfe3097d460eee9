/** Turns pi's events into what the progress message tells: steps, the words being written, and the run's cost. */
import { stripVTControlCharacters } from "node:util";
import type { AgentSession, AgentSessionEvent } from "@earendil-works/pi-coding-agent";
import { CAUSE_LIMIT, LINE_LIMIT } from "../../protocol/fields.ts";
import { clip, clipLine, tail } from "../../protocol/text.ts";
import type { ActivitySignal, Ending } from "../port.ts";
import { type AssistantMessage, textOf } from "./recorded-events.ts";
import { redact } from "../secrets.ts";
import type { RunOutcome } from "../../protocol/events.ts";

const TAIL_LINES = 4;
const [RETRY, COMPACTION] = ["retry", "compaction"];

interface ToolResult {
  readonly content?: readonly { readonly text?: string }[];
  readonly details?: { readonly truncation?: { readonly content?: string } };
}

const PATH_SHOWN = 72;

export class Narrator {
  readonly #tell: (signal: ActivitySignal) => void;
  readonly #startedAt = new Map<string, number>();
  #lastReply: AssistantMessage | null = null;
  #tokens = 0;
  #cost = 0;

  constructor(tell: (signal: ActivitySignal) => void) {
    this.#tell = tell;
  }

  hear(event: AgentSessionEvent): void {
    switch (event.type) {
      case "message_update":
        if (event.assistantMessageEvent.type !== "text_delta" || event.message.role !== "assistant") return;
        return this.#tell({ kind: "draft", text: textOf(event.message) });
      case "message_end": {
        if (event.message.role !== "assistant") return;
        const reply = (this.#lastReply = event.message);
        this.#tokens += reply.usage.totalTokens;
        this.#cost += reply.usage.cost.total;
        this.#end(RETRY, reply.stopReason === "error");
        return this.#tell({ kind: "draft", text: reply.stopReason === "toolUse" ? textOf(reply) : "" });
      }
      case "tool_execution_start":
        return this.#start(event.toolCallId, event.toolName, subjectOf(event.args));
      case "tool_execution_update":
        if (event.toolName !== "bash") return;
        return this.#tell({ kind: "tool-output", callId: event.toolCallId, tail: tailOf(event.partialResult) });
      case "tool_execution_end": {
        const result = event.result as ToolResult | undefined;
        const isWorthKeeping =
          event.isError || (event.toolName === "bash" && result?.details?.truncation !== undefined);
        return this.#end(event.toolCallId, event.isError, isWorthKeeping ? tailOf(result) : "");
      }
      case "auto_retry_start":
        return this.#start(RETRY, `retry ${event.attempt} of ${event.maxAttempts}`, event.errorMessage);
      case "compaction_start":
        return this.#start(COMPACTION, COMPACTION, "");
      case "compaction_end":
        return this.#end(COMPACTION, event.result === undefined);
      default:
        return;
    }
  }

  /** Closes the account of a run. */
  finish(session: AgentSession, aborted: boolean): Ending {
    const usage = {
      model: clipLine(session.model?.name ?? "", LINE_LIMIT),
      tokens: Math.round(this.#tokens) || 0,
      cost: this.#cost || 0,
      context: session.getContextUsage()?.percent ?? null,
    };
    const ending = { outcome: outcomeOf(aborted, this.#lastReply), usage };
    this.#lastReply = null;
    this.#tokens = this.#cost = 0;
    this.#startedAt.clear();
    return ending;
  }

  #start(callId: string, tool: string, subject: string): void {
    this.#startedAt.set(callId, performance.now());
    this.#tell({ kind: "tool-started", callId, tool, subject: redact(subject) });
  }

  #end(callId: string, failed: boolean, output = ""): void {
    const startedAt = this.#startedAt.get(callId);
    if (startedAt === undefined) return;
    this.#startedAt.delete(callId);
    this.#tell({ kind: "tool-ended", callId, failed, ms: Math.round(performance.now() - startedAt), tail: output });
  }
}

function outcomeOf(aborted: boolean, lastReply: AssistantMessage | null): RunOutcome {
  if (aborted || lastReply?.stopReason === "aborted") return { kind: "stopped" };
  if (lastReply?.stopReason !== "error") return { kind: "done" };
  return { kind: "failed", cause: clip(redact(lastReply.errorMessage ?? "The model gave no reason."), CAUSE_LIMIT) };
}

function subjectOf(args: unknown): string {
  const { command, path, pattern } = (args ?? {}) as Record<string, unknown>;
  // A long path's end says more than its start.
  const file = typeof path === "string" ? tail(redact(path), PATH_SHOWN) : "";
  return [command, pattern].find((value) => typeof value === "string") ?? file;
}

/** pi has already cut a command's output to its last 50 KB. */
function tailOf(result: ToolResult | undefined): string {
  const output = result?.details?.truncation?.content ?? result?.content?.at(-1)?.text ?? "";
  return stripVTControlCharacters(redact(output).trimEnd().split("\n").slice(-TAIL_LINES).join("\n"));
}
