/** Writes the scripted model's final answer to a task: what it found and did, and what it did not understand. */
import { clipLine } from "../../protocol/text.ts";
import { EXTRA_TEST, type Payer, README, SOURCE, TESTS } from "./files.ts";
import { faultIn } from "./faults.ts";
import { documentedPayerOf, editsOf, payerOf, testRuns, fileText } from "./tool-results.ts";
import type { ToolCall, Task } from "./task.ts";
import { attachedPaths, activeIntents, intentsIn, requestIn, userTextOf } from "./intents.ts";

const ABILITIES =
  "I can **fix the failing test**, give the spare cents to the **first person** or the **last person**, " +
  "**add a test**, **update the README**, **run the tests**, **explain the project**, and send a file back.";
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

export function finalAnswer({ userMessages, toolCalls }: Task, isSample: boolean): string {
  const intents = isSample ? activeIntents(userMessages) : [];
  const isUnknown = (message: string): boolean =>
    userTextOf(message) !== "" && !faultIn(message) && (!isSample || intentsIn(message).length === 0);
  const unknown = userMessages.filter(isUnknown).map((message) => `> ${clipLine(requestIn(message), 200)}`);
  const parts = [
    userMessages.some(faultIn) && "The simulated failure is over.",
    isSample && userMessages.flatMap(intentsIn).includes("cancel") && "I dropped what you took back.",
    intents.includes("explain") &&
      `\`${SOURCE}\` splits a bill into whole cents:\n${fenced("js", sourceIn(toolCalls))}`,
    describeSourceChange(toolCalls),
    intents.includes("add-test") && describeAddedTest(toolCalls),
    intents.includes("document") && describeReadme(toolCalls),
    describeTestResult(toolCalls),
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
