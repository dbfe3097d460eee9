/** The plan that the scripted model writes for `/pi plan:True`. Its steps are requests that the model understands. */
import { README, SOURCE, TESTS } from "./files.ts";
import { activeIntents, type Intent, userTextOf } from "./intents.ts";
import type { Task } from "./task.ts";

const HEADING = "**Plan**";

/** Returns null if none of the requests would change a file. */
export function writePlan({ lastAnswer, userMessages }: Task): string | null {
  const intents = activeIntents([...(lastAnswer.startsWith(HEADING) ? [lastAnswer] : []), ...userMessages]);
  const has = (...wanted: Intent[]): boolean => intents.some((intent) => wanted.includes(intent));
  const isLast = intents.findLast((intent) => intent === "first" || intent === "last") === "last";
  const changes = [
    has("fix", "first", "last") &&
      `In \`${SOURCE}\`, give the spare cents to the ${isLast ? "last person" : "first people"}.`,
    has("add-test") && `Add a test for a party of one to \`${TESTS}\`.`,
    has("document") && `Update the README, \`${README}\`, to match the code.`,
  ].filter((step) => step !== false);
  if (changes.length === 0) return null;
  return [HEADING, ...[...changes, "Run the tests."].map((step, index) => `${index + 1}. ${step}`)].join("\n");
}

/** Puts the plan in the place of the message that approves it. */
export function withApprovedPlan(task: Task): Task {
  const isApproval = (message: string): boolean =>
    task.lastAnswer.startsWith(HEADING) && userTextOf(message).startsWith("Carry out the plan.");
  return { ...task, userMessages: task.userMessages.map((each) => (isApproval(each) ? task.lastAnswer : each)) };
}
