/** The scripted model's last words on a task: what it found and did, and what it did not understand. */
import { clipLine } from "../../protocol/text.ts";
import { EXTRA_TEST, type Payer, SOURCE, TESTS } from "./files.ts";
import { editsOf, payerOf, testRuns, textOf } from "./findings.ts";
import type { Deed, Task } from "./task.ts";
import { filesIn, standingWishes, wishesIn, wordsOf } from "./wishes.ts";

const ABILITIES =
  "I can **fix the failing test**, give the spare cents to the **first person** or the **last person**, " +
  "**add a test**, **run the tests**, **explain the project**, and send a file back.";
const ELSEWHERE = "I only know the sample project, and leave this folder alone. Start tiller with no folder to get it.";
const REAL_MODEL =
  "-# For a real model, run `npx @earendil-works/pi-coding-agent`, use /login, and start tiller again.";

const PAYERS: Readonly<Record<Payer, string>> = {
  nobody: "nobody pays the spare cents",
  first: "the spare cents go to the **first** people, one each",
  last: "the spare cents go to the **last** person",
};

export function answerTo({ said, deeds }: Task, isSample: boolean): string {
  const wishes = isSample ? standingWishes(said) : [];
  const isUnknown = (message: string): boolean =>
    wordsOf(message) !== "" && (!isSample || wishesIn(message).length === 0);
  const unknown = said.filter(isUnknown).map((message) => `> ${clipLine(wordsOf(message), 200)}`);
  const parts = [
    isSample && said.flatMap(wishesIn).includes("drop") && "I dropped what you took back.",
    wishes.includes("explain") && `\`${SOURCE}\` splits a bill into whole cents:\n${fenced("js", sourceIn(deeds))}`,
    sourceNews(deeds),
    wishes.includes("add-test") && testNews(deeds),
    testResult(deeds),
    said.some((message) => filesIn(message).length > 0) && "I cannot make sense of files, so I only send them back.",
    unknown.length > 0 && `I am a scripted model. I read this, and do not understand it:\n${unknown.join("\n")}`,
    unknown.length > 0 && `${isSample ? ABILITIES : ELSEWHERE}\n${REAL_MODEL}`,
  ];
  return parts.filter(Boolean).join("\n\n") || "There is nothing left for me to do.";
}

function sourceIn(deeds: readonly Deed[]): string {
  return textOf(deeds, SOURCE)?.trim() ?? "";
}

function sourceNews(deeds: readonly Deed[]): string | null {
  if (textOf(deeds, SOURCE) === null) return null;
  const payer = payerOf(deeds);
  if (!payer) return `\`${SOURCE}\` is not as I know it, so I left it alone.`;
  const edits = editsOf(deeds, SOURCE).flatMap(({ args }) => args.edits ?? []);
  const [first, last] = [edits[0], edits.at(-1)];
  if (!first || !last) return `As \`${SOURCE}\` stands, ${PAYERS[payer]}. I did not change it.`;
  const diff = `${first.oldText.replace(/^ */gm, "- ")}\n${last.newText.replace(/^ */gm, "+ ")}`;
  return `I changed \`${SOURCE}\`: ${PAYERS[payer]}.\n${fenced("diff", diff)}`;
}

function testNews(deeds: readonly Deed[]): string {
  if (editsOf(deeds, TESTS).length > 0) return "I added the one test that I know: *one person pays it all*.";
  return textOf(deeds, TESTS)?.includes(EXTRA_TEST)
    ? "The one test that I know how to add is there already."
    : `\`${TESTS}\` is not as I know it, so I added no test.`;
}

function testResult(deeds: readonly Deed[]): string | null {
  const run = testRuns(deeds).at(-1);
  if (run === undefined) return null;
  if (run === null) return "The tests gave no result. Ask me to run the tests again.";
  return run.failed === 0
    ? `The tests pass, ${run.passed} of ${run.passed}.`
    : `Tests: ${run.passed} passing, **${run.failed} failing**.`;
}

function fenced(language: string, code: string): string {
  return `\`\`\`${language}\n${code}\n\`\`\``;
}
