/**
 * Plans the scripted model's next turn. It plans from scratch each time, so a steer takes effect whenever it arrives.
 */
import { clipLine } from "../../protocol/text.ts";
import { finalAnswer } from "./answer.ts";
import {
  EXTRA_TEST,
  FAILING_TEST,
  type Payer,
  README,
  README_LINES,
  RETURN_STATEMENTS,
  SOURCE,
  TESTS,
} from "./files.ts";
import { documentedPayerOf, isTested, payerOf, testRuns, fileText } from "./tool-results.ts";
import type { ToolCall, Task } from "./task.ts";
import { attachedPaths, activeIntents, type Intent, intentsIn, userTextOf } from "./intents.ts";

export interface PlannedTurn {
  readonly text: string;
  readonly tool?: { readonly name: string; readonly args: object };
}

/** This limit stops the script from retrying a failing tool forever. */
const MAX_TOOL_CALLS = 24;

export function planNextTurn(task: Task, isSample: boolean): PlannedTurn {
  const { userMessages, unseenCount, toolCalls } = task;
  const intents = isSample ? activeIntents(userMessages) : [];
  const turn = toolCalls.length < MAX_TOOL_CALLS ? (planSendFile(task) ?? planWork(intents, toolCalls)) : null;
  if (!turn) return { text: finalAnswer(task, isSample) };
  const steer =
    userMessages.length > 1 && unseenCount > 0
      ? userMessages.slice(-unseenCount).findLast((each) => intentsIn(each).length > 0)
      : null;
  return steer ? { ...turn, text: `Noted: “${clipLine(userTextOf(steer), 80)}”. ${turn.text}` } : turn;
}

function planSendFile({ userMessages, toolCalls }: Task): PlannedTurn | null {
  const path = userMessages.flatMap(attachedPaths).find((file) => !toolCalls.some(({ args }) => args.path === file));
  if (path === undefined) return null;
  const args = { path, comment: "Here is your file again, from the machine's disk." };
  return { text: "I got a file.", tool: { name: "send_file", args } };
}

function planWork(intents: readonly Intent[], toolCalls: readonly ToolCall[]): PlannedTurn | null {
  const named = intents.findLast((intent) => intent === "first" || intent === "last");
  const mustFix = named !== undefined || intents.includes("fix");
  const mustTest = mustFix || intents.includes("add-test") || intents.includes("run-tests");
  const tests = fileText(toolCalls, TESTS);
  const payer = payerOf(toolCalls);

  if (mustFix && testRuns(toolCalls).length === 0)
    return runTests("I will run the tests first, to see which one fails and why.");
  if ((mustFix || intents.includes("add-test")) && tests === null)
    return read(TESTS, "Now I will read the tests, to see what they expect of a split.");
  if ((mustFix || intents.includes("explain") || intents.includes("document")) && fileText(toolCalls, SOURCE) === null)
    return read(SOURCE, "Let me read the code that works out each person's share of the bill.");
  if (mustFix && payer) {
    const wanted = named ?? (payer === "nobody" ? "first" : payer);
    if (wanted !== payer)
      return edit(SOURCE, RETURN_STATEMENTS[payer], RETURN_STATEMENTS[wanted], reasonFor(payer, wanted));
  }
  if (intents.includes("add-test") && tests?.includes(FAILING_TEST) && !tests.includes(EXTRA_TEST))
    return edit(TESTS, FAILING_TEST, `${EXTRA_TEST}\n${FAILING_TEST}`, "I will add a test for a party of one.");
  const documenting = intents.includes("document") && payer && planReadme(payer, toolCalls);
  if (documenting) return documenting;
  return mustTest && !isTested(toolCalls) ? runTests("Now I will run the tests, to see where things stand.") : null;
}

function planReadme(payer: Payer, toolCalls: readonly ToolCall[]): PlannedTurn | null {
  if (fileText(toolCalls, README) === null) return read(README, "Now I will see what the README says.");
  const documented = documentedPayerOf(toolCalls);
  if (!documented || documented === payer) return null;
  return edit(README, README_LINES[documented], README_LINES[payer], "The README is out of date.");
}

function reasonFor(payer: Payer, wanted: Payer): string {
  const cause = payer === "nobody" ? "Each share is rounded down, so the spare cents vanish. " : "";
  return `${cause}I will give them to the ${wanted === "last" ? "last person" : "first people"}.`;
}

function runTests(text: string): PlannedTurn {
  return { text, tool: { name: "bash", args: { command: "node --test" } } };
}

function read(path: string, text: string): PlannedTurn {
  return { text, tool: { name: "read", args: { path } } };
}

function edit(path: string, oldText: string, newText: string, text: string): PlannedTurn {
  return { text, tool: { name: "edit", args: { path, edits: [{ oldText, newText }] } } };
}
