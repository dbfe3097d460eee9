/** How the scripted model tries both fixes in child threads, and what it says when they report. */
import * as v from "valibot";
import type { ToolCall } from "./task.ts";

const PROMPTS = ["Give the spare cents to the first people", "Give the spare cents to the last person"];
const REPORT = /^Child (\d+) /;
const reportSchema = v.pipe(v.string(), v.parseJson(), v.object({ answer: v.string() }));

/** The prompt of the next child to start, if one is left. */
export function nextChildPrompt(toolCalls: readonly ToolCall[]): string | undefined {
  return PROMPTS.find((prompt) => !toolCalls.some(({ args }) => args.prompt === prompt));
}

/** Returns null unless the task has asked for children. */
export function describeChildren(toolCalls: readonly ToolCall[]): string | null {
  const calls = toolCalls.filter(({ args }) => args.prompt !== undefined);
  if (calls.length === 0) return null;
  const refusal = calls.find(({ result }) => !result.startsWith("Requested"))?.result;
  return refusal === undefined
    ? "I asked for two child threads, one for each way to share the spare cents. I will tell you what they report."
    : `I could not start a child thread: ${refusal}`;
}

/** Returns null unless the message is tiller's report of a child. Its quoted answer is not a request. */
export function answerToReport(message: string): string | null {
  const [firstLine = ""] = message.split("\n");
  if (!REPORT.test(firstLine)) return null;
  const report = v.safeParse(reportSchema, /^\{.*\}$/m.exec(message)?.[0]);
  const [summary = ""] = report.success ? report.output.answer.split("\n") : [];
  const isLast = firstLine.includes("No other child is running");
  return [
    firstLine.slice(0, firstLine.indexOf(".") + 1),
    summary && `> ${summary}`,
    isLast && "\nUnder **Child threads**, merge the one that you prefer.",
  ]
    .filter(Boolean)
    .join("\n");
}
