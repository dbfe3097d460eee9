/** Turns pi's events into what a run's progress message shows: its steps, the text being written, and its usage. */
import type { AgentSession, AgentSessionEvent } from "@earendil-works/pi-coding-agent";
import { classifyRun, describeProviderError } from "../session/endings.ts";
import type { ActivitySignal, RunSummary, StepSubject } from "../session/pi-adapter.ts";
import { type AssistantMessage, SEND_FILE, textOf } from "../session/recorded-events.ts";
import { modelNameOf } from "./models.ts";

/** A retry and a compaction are shown like tool calls, under these call ids. */
const [RETRY, COMPACTION] = ["retry", "compaction"];

interface ToolResult {
  readonly content?: readonly { readonly text?: string }[];
  readonly terminate?: boolean;
  readonly details?: { readonly truncation?: { readonly content?: string } };
}

export class ActivityReporter {
  readonly #emit: (signal: ActivitySignal) => void;
  readonly #stepStartedAt = new Map<string, number>();
  #lastReply: AssistantMessage | null = null;
  #hasPostedResult = false;
  #tokens = 0;
  #cost = 0;

  constructor(emit: (signal: ActivitySignal) => void) {
    this.#emit = emit;
  }

  onEvent(event: AgentSessionEvent): void {
    switch (event.type) {
      case "message_update":
        if (event.assistantMessageEvent.type !== "text_delta" || event.message.role !== "assistant") return;
        return this.#emit({ kind: "draft", text: textOf(event.message) });
      case "message_end": {
        if (event.message.role !== "assistant") return;
        const reply = (this.#lastReply = event.message);
        this.#tokens += reply.usage.totalTokens;
        this.#cost += reply.usage.cost.total;
        this.#endStep(RETRY, reply.stopReason === "error");
        return this.#emit({ kind: "draft", text: reply.stopReason === "toolUse" ? textOf(reply) : "" });
      }
      case "tool_execution_start":
        return this.#startStep(event.toolCallId, event.toolName, subjectOf(event.args));
      case "tool_execution_update":
        return this.#emit({ kind: "tool-output", callId: event.toolCallId, output: outputOf(event.partialResult) });
      case "tool_execution_end": {
        const result = event.result as ToolResult | undefined;
        this.#hasPostedResult = !event.isError && (result?.terminate === true || event.toolName === SEND_FILE);
        const showsOutput = event.isError || (event.toolName === "bash" && result?.details?.truncation !== undefined);
        return this.#endStep(event.toolCallId, event.isError, showsOutput ? outputOf(result) : "");
      }
      case "auto_retry_start": {
        const tool = `retry ${event.attempt} of ${event.maxAttempts}`;
        return this.#startStep(RETRY, tool, { subject: describeProviderError(event.errorMessage), isPath: false });
      }
      case "compaction_start":
        return this.#startStep(COMPACTION, COMPACTION, { subject: "", isPath: false });
      case "compaction_end":
        return this.#endStep(COMPACTION, event.result === undefined);
      default:
        return;
    }
  }

  /** Returns the outcome and the usage of the run that has just ended, and resets the totals for the next run. */
  finishRun(session: AgentSession, aborted: boolean): RunSummary {
    const usage = {
      model: modelNameOf(session),
      tokens: Math.round(this.#tokens) || 0,
      cost: this.#cost || 0,
      context: session.getContextUsage()?.percent ?? null,
    };
    const facts = { wasAborted: aborted, lastReply: this.#lastReply, hasPostedResult: this.#hasPostedResult };
    const summary = { outcome: classifyRun(facts, Date.now()), usage };
    this.#hasPostedResult = false;
    this.#lastReply = null;
    this.#tokens = this.#cost = 0;
    this.#stepStartedAt.clear();
    return summary;
  }

  #startStep(callId: string, tool: string, subject: StepSubject): void {
    this.#stepStartedAt.set(callId, performance.now());
    this.#emit({ kind: "tool-started", callId, tool, ...subject });
  }

  #endStep(callId: string, failed: boolean, output = ""): void {
    const startedAt = this.#stepStartedAt.get(callId);
    if (startedAt === undefined) return;
    this.#stepStartedAt.delete(callId);
    this.#emit({ kind: "tool-ended", callId, failed, ms: Math.round(performance.now() - startedAt), output });
  }
}

/** Models often start each command by changing to a folder, whose path would leave no room for the command itself. */
const LEADING_CD = /^\s*cd\s+(?:"[^"]*"|'[^']*'|(?:\\.|[^\s"';&|`(])+)\s*(?:&&|;|\n)\s*(?=\S)/;

const SHORT_ARGUMENT = 60;

export function subjectOf(args: unknown): StepSubject {
  const { command, path, pattern, ...others } = (args ?? {}) as Record<string, unknown>;
  if (typeof command === "string") return { subject: command.replace(LEADING_CD, ""), isPath: false };
  if (typeof pattern === "string") return { subject: pattern, isPath: false };
  if (typeof path === "string") return { subject: path, isPath: true };
  // For any other tool, its short arguments usually say what it does.
  const isShort = (value: unknown): boolean =>
    typeof value === "number" || (typeof value === "string" && value.length <= SHORT_ARGUMENT);
  return { subject: Object.values(others).filter(isShort).join(" "), isPath: false };
}

/** pi has already cut a command's output to its last 50 KB. An extension's tool may report a result of any shape. */
function outputOf(result: ToolResult | undefined): string {
  const blocks = Array.isArray(result?.content) ? result.content : [];
  const texts: unknown[] = [...blocks.map((block) => block?.text), result?.details?.truncation?.content];
  return texts.findLast((text) => typeof text === "string") ?? "";
}
