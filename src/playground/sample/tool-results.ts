/** Derives what the scripted model knows about the project, using only the results of its tool calls. */
import { type Payer, PAYERS, README, README_LINES, RETURN_STATEMENTS, SOURCE } from "./files.ts";
import type { ToolCall } from "./task.ts";

interface TestRun {
  readonly passed: number;
  readonly failed: number;
}

export const TEST_COMMAND = "node --test";

function isTestRun({ args }: ToolCall): boolean {
  return args.command === TEST_COMMAND;
}

function isSuccessfulEdit({ tool, result }: ToolCall): boolean {
  return tool === "edit" && result.startsWith("Successfully");
}

export function editsOf(toolCalls: readonly ToolCall[], path: string): ToolCall[] {
  return toolCalls.filter((toolCall) => isSuccessfulEdit(toolCall) && toolCall.args.path === path);
}

/**
 * Returns the file's current text. It is null until the file has been read, and again after a failed edit, because
 * another thread may have changed the file.
 */
export function fileText(toolCalls: readonly ToolCall[], path: string): string | null {
  return toolCalls
    .filter(({ tool, args }) => args.path === path && tool !== "send_file")
    .reduce<string | null>((text, toolCall) => {
      if (toolCall.tool === "read") return toolCall.result;
      const [edit] = toolCall.args.edits ?? [];
      return text !== null && edit && isSuccessfulEdit(toolCall) ? text.replace(edit.oldText, edit.newText) : null;
    }, null);
}

/** Returns undefined if the source has not been read, or has none of the known `return` statements. */
export function payerOf(toolCalls: readonly ToolCall[]): Payer | undefined {
  return PAYERS.find((payer) => fileText(toolCalls, SOURCE)?.includes(RETURN_STATEMENTS[payer]));
}

/** Who pays according to the README. Returns undefined if it has not been read, or has none of the known lines. */
export function documentedPayerOf(toolCalls: readonly ToolCall[]): Payer | undefined {
  return PAYERS.find((payer) => fileText(toolCalls, README)?.includes(README_LINES[payer]));
}

/** Returns the result of each test run. It is null for a run that printed no counts, such as an interrupted one. */
export function testRuns(toolCalls: readonly ToolCall[]): (TestRun | null)[] {
  return toolCalls.filter(isTestRun).map(({ result }) => testRunIn(result));
}

export function testRunIn(output: string): TestRun | null {
  const [, passed, failed] = /pass (\d+)[^]*?fail (\d+)/.exec(output) ?? [];
  return passed === undefined ? null : { passed: Number(passed), failed: Number(failed) };
}

/** Whether the tests have run since the last successful edit. */
export function isTested(toolCalls: readonly ToolCall[]): boolean {
  return toolCalls.findLastIndex(isTestRun) > toolCalls.findLastIndex(isSuccessfulEdit);
}
