/**
 * Plans the scripted model's next turn: its tool calls, or its final answer. It plans from scratch each time, so a steer
 * takes effect whenever it arrives.
 */
import { clipLine } from "../../protocol/text.ts";
import { answerToReport, describeChildren, nextChildPrompt } from "./children.ts";
import { faultIn } from "./faults.ts";
import {
  EXTRA_TEST,
  FAILING_TEST,
  type Payer,
  README,
  README_LINES,
  RETURN_STATEMENTS,
  SERVER,
  SOURCE,
  TESTS,
} from "./files.ts";
import { activeIntents, asksForPlan, attachedPaths, type Intent, intentsIn, requestIn, userTextOf } from "./intents.ts";
import type { Task, ToolCall } from "./task.ts";
import { documentedPayerOf, editsOf, fileText, isTested, payerOf, TEST_COMMAND, testRuns } from "./tool-results.ts";
import { withApprovedPlan, writePlan } from "./written-plan.ts";

interface PlannedTurn {
  readonly text: string;
  readonly tool?: { readonly name: string; readonly args: object };
}

/** This limit stops the script from retrying a failing tool forever. */
const MAX_TOOL_CALLS = 24;
const SERVE_COMMAND = `node ${SERVER} > /dev/null 2>&1 &`;

export function planNextTurn(given: Task, isSample: boolean): PlannedTurn {
  const task = withApprovedPlan(given);
  const { userMessages, unseenCount, toolCalls } = task;
  const aboutChild = answerToReport(task.lastText);
  if (aboutChild !== null) return { text: aboutChild };
  if (userMessages.some(asksForPlan)) return planWithoutChanges(task, isSample);
  const intents = isSample ? activeIntents(userMessages) : [];
  const turn = toolCalls.length < MAX_TOOL_CALLS ? (planSendFile(task) ?? planWork(intents, toolCalls)) : null;
  if (!turn) return { text: finalAnswer(task, isSample) };
  const steer =
    userMessages.length > 1 && unseenCount > 0
      ? userMessages.slice(-unseenCount).findLast((each) => intentsIn(each).length > 0)
      : null;
  return steer ? { ...turn, text: `Noted: “${clipLine(userTextOf(steer), 80)}”. ${turn.text}` } : turn;
}

function planWithoutChanges(task: Task, isSample: boolean): PlannedTurn {
  const plan = isSample ? writePlan(task) : null;
  if (plan === null)
    return { text: `I am a scripted model, and have no plan for that. ${isSample ? PLANS : OUTSIDE_SAMPLE}` };
  return task.toolCalls.length === 0 ? read(SOURCE, "Let me read the code before I plan.") : { text: plan };
}

function planSendFile({ userMessages, toolCalls }: Task): PlannedTurn | null {
  const path = userMessages.flatMap(attachedPaths).find((file) => !toolCalls.some(({ args }) => args.path === file));
  if (path === undefined) return null;
  const args = { path, comment: "Here is your file again, from the machine's disk." };
  return { text: "I got a file.", tool: { name: "send_file", args } };
}

function planWork(intents: readonly Intent[], toolCalls: readonly ToolCall[]): PlannedTurn | null {
  if (intents.includes("compare")) {
    const prompt = nextChildPrompt(toolCalls);
    return prompt ? { text: "I will start a child thread.", tool: { name: "start_thread", args: { prompt } } } : null;
  }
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
  if (mustTest && !isTested(toolCalls)) return runTests("Now I will run the tests, to see where things stand.");
  return intents.includes("serve") && !toolCalls.some(({ args }) => args.command === SERVE_COMMAND)
    ? { text: "I will start the server in the background.", tool: { name: "bash", args: { command: SERVE_COMMAND } } }
    : null;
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
  return { text, tool: { name: "bash", args: { command: TEST_COMMAND } } };
}

function read(path: string, text: string): PlannedTurn {
  return { text, tool: { name: "read", args: { path } } };
}

function edit(path: string, oldText: string, newText: string, text: string): PlannedTurn {
  return { text, tool: { name: "edit", args: { path, edits: [{ oldText, newText }] } } };
}

const ABILITIES =
  "I can **fix the failing test**, give the spare cents to the **first person** or the **last person**, " +
  "**add a test**, **update the README**, **run the tests**, **explain the project**, **start the app**, **try both ways**, " +
  "and send a file back.";
const PLANS = "I can plan to **fix the failing test**, **add a test** and **update the README**.";
const FAULTS = "I can also **simulate** an **outage**, a **usage limit**, a **refusal** or an **empty answer**.";
const OUTSIDE_SAMPLE =
  "I only know the sample project, and leave this folder alone. Start tiller with no folder to get it.";
const REAL_MODEL =
  "-# For a real model, run `npx @earendil-works/pi-coding-agent`, use /login, and start tiller again.";

const PAYERS: Readonly<Record<Payer, string>> = {
  nobody: "nobody pays the spare cents",
  first: "the spare cents go to the **first** people, one each",
  last: "the spare cents go to the **last** person",
};

function finalAnswer({ userMessages, toolCalls }: Task, isSample: boolean): string {
  const intents = isSample ? activeIntents(userMessages) : [];
  const isUnknown = (message: string): boolean =>
    userTextOf(message) !== "" && !faultIn(message) && (!isSample || intentsIn(message).length === 0);
  const unknown = userMessages.filter(isUnknown).map((message) => `> ${clipLine(requestIn(message), 200)}`);
  const parts = [
    userMessages.some(faultIn) && "The simulated failure is over.",
    isSample && userMessages.flatMap(intentsIn).includes("cancel") && "I dropped what you took back.",
    intents.includes("explain") &&
      `\`${SOURCE}\` splits a bill into whole cents:\n${fenced("js", sourceIn(toolCalls))}`,
    describeChildren(toolCalls),
    describeSourceChange(toolCalls),
    intents.includes("add-test") && describeAddedTest(toolCalls),
    intents.includes("document") && describeReadme(toolCalls),
    describeTestResult(toolCalls),
    intents.includes("serve") && "The app is running. Press **Open preview**, or use /preview.",
    userMessages.some((message) => attachedPaths(message).length > 0) &&
      "I cannot make sense of files, so I only send them back.",
    unknown.length > 0 && `I am a scripted model. I read this, and do not understand it:\n${unknown.join("\n")}`,
    unknown.length > 0 && `${isSample ? ABILITIES : OUTSIDE_SAMPLE} ${FAULTS}\n${REAL_MODEL}`,
  ];
  return parts.filter(Boolean).join("\n\n") || "There is nothing left for me to do.";
}

function sourceIn(toolCalls: readonly ToolCall[]): string {
  return fileText(toolCalls, SOURCE)?.trim() ?? "";
}

function describeSourceChange(toolCalls: readonly ToolCall[]): string | null {
  if (fileText(toolCalls, SOURCE) === null) return null;
  const payer = payerOf(toolCalls);
  if (!payer) return `\`${SOURCE}\` is not in a form that I recognize, so I left it alone.`;
  const edits = editsOf(toolCalls, SOURCE).flatMap(({ args }) => args.edits ?? []);
  const [first, last] = [edits[0], edits.at(-1)];
  if (!first || !last) return `As \`${SOURCE}\` stands, ${PAYERS[payer]}. I did not change it.`;
  const diff = `${first.oldText.replace(/^ */gm, "- ")}\n${last.newText.replace(/^ */gm, "+ ")}`;
  return `I changed \`${SOURCE}\`: ${PAYERS[payer]}.\n${fenced("diff", diff)}`;
}

function describeAddedTest(toolCalls: readonly ToolCall[]): string {
  if (editsOf(toolCalls, TESTS).length > 0) return "I added the one test that I know: *one person pays it all*.";
  return fileText(toolCalls, TESTS)?.includes(EXTRA_TEST)
    ? "The one test that I know how to add is there already."
    : `\`${TESTS}\` is not in a form that I recognize, so I added no test.`;
}

function describeReadme(toolCalls: readonly ToolCall[]): string {
  if (editsOf(toolCalls, README).length > 0) return `I updated \`${README}\` to say so.`;
  const documented = documentedPayerOf(toolCalls);
  return documented && documented === payerOf(toolCalls)
    ? `\`${README}\` says so already.`
    : `I do not know what to write in \`${README}\`, so I left it alone.`;
}

function describeTestResult(toolCalls: readonly ToolCall[]): string | null {
  const run = testRuns(toolCalls).at(-1);
  if (run === undefined) return null;
  if (run === null) return "The tests gave no result. Ask me to run the tests again.";
  return run.failed === 0
    ? `The tests pass, ${run.passed} of ${run.passed}.`
    : `Tests: ${run.passed} passing, **${run.failed} failing**.`;
}

function fenced(language: string, code: string): string {
  return `\`\`\`${language}\n${code}\n\`\`\``;
}
