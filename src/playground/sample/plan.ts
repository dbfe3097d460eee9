/** The scripted model's next move. It is decided afresh at each turn, so a steer changes course wherever it lands. */
import { clipLine } from "../../protocol/text.ts";
import { answerTo } from "./answer.ts";
import { EXTRA_TEST, FAILING_TEST, type Payer, RETURNS, SOURCE, TESTS } from "./files.ts";
import { isTested, payerOf, testRuns, textOf } from "./findings.ts";
import type { Deed, Task } from "./task.ts";
import { filesIn, standingWishes, type Wish, wishesIn, wordsOf } from "./wishes.ts";

export interface Move {
  readonly say: string;
  readonly tool?: { readonly name: string; readonly args: object };
}

/** A tool that keeps failing must not be tried for ever. */
const DEEDS_LIMIT = 24;

export function nextMove(task: Task, isSample: boolean): Move {
  const { said, fresh, deeds } = task;
  const wishes = isSample ? standingWishes(said) : [];
  const move = deeds.length < DEEDS_LIMIT ? (sendBack(task) ?? work(wishes, deeds)) : null;
  if (!move) return { say: answerTo(task, isSample) };
  const steer = said.length > 1 && fresh > 0 ? said.slice(-fresh).findLast((each) => wishesIn(each).length > 0) : null;
  return steer ? { ...move, say: `Noted: “${clipLine(wordsOf(steer), 80)}”. ${move.say}` } : move;
}

function sendBack({ said, deeds }: Task): Move | null {
  const path = said.flatMap(filesIn).find((file) => !deeds.some(({ args }) => args.path === file));
  if (path === undefined) return null;
  const args = { path, comment: "Here is your file again, from the machine's disk." };
  return { say: "I got a file.", tool: { name: "send_file", args } };
}

function work(wishes: readonly Wish[], deeds: readonly Deed[]): Move | null {
  const named = wishes.findLast((wish) => wish === "first" || wish === "last");
  const mustFix = named !== undefined || wishes.includes("fix");
  const mustTest = mustFix || wishes.includes("add-test") || wishes.includes("run-tests");
  const tests = textOf(deeds, TESTS);
  const payer = payerOf(deeds);

  if (mustFix && testRuns(deeds).length === 0)
    return runTests("I will run the tests first, to see which one fails and why.");
  if ((mustFix || wishes.includes("add-test")) && tests === null)
    return read(TESTS, "Now I will read the tests, to see what they expect of a split.");
  if ((mustFix || wishes.includes("explain")) && textOf(deeds, SOURCE) === null)
    return read(SOURCE, "Let me read the code that works out each person's share of the bill.");
  if (mustFix && payer) {
    const wanted = named ?? (payer === "nobody" ? "first" : payer);
    if (wanted !== payer) return edit(SOURCE, RETURNS[payer], RETURNS[wanted], reasonFor(payer, wanted));
  }
  if (wishes.includes("add-test") && tests?.includes(FAILING_TEST) && !tests.includes(EXTRA_TEST))
    return edit(TESTS, FAILING_TEST, `${EXTRA_TEST}\n${FAILING_TEST}`, "I will add a test for a party of one.");
  return mustTest && !isTested(deeds) ? runTests("Now I will run the tests, to see where things stand.") : null;
}

function reasonFor(payer: Payer, wanted: Payer): string {
  const fault = payer === "nobody" ? "Each share is rounded down, so the spare cents vanish. " : "";
  return `${fault}I will give them to the ${wanted === "last" ? "last person" : "first people"}.`;
}

function runTests(say: string): Move {
  return { say, tool: { name: "bash", args: { command: "node --test" } } };
}

function read(path: string, say: string): Move {
  return { say, tool: { name: "read", args: { path } } };
}

function edit(path: string, oldText: string, newText: string, say: string): Move {
  return { say, tool: { name: "edit", args: { path, edits: [{ oldText, newText }] } } };
}
