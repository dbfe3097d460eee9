/** Writes the scripted model's answer to `/btw`. Whatever the question, it reports what the transcript shows. */
import { clipLine } from "../../protocol/text.ts";
import { userTextOf } from "./intents.ts";
import { isFromUser } from "./task.ts";
import { testRunIn } from "./tool-results.ts";

/** Returns null if `request` is not a side question. */
export function sideAnswerFor(request: string): string | null {
  const [, transcript] = /^<transcript>\n([^]*)\n<\/transcript>\n\nThe side question: /.exec(request) ?? [];
  if (transcript === undefined) return null;
  const entries = transcript.split(/\n\n(?=\[(?:User|Assistant|Assistant tool calls|Tool result)\]: )/);
  const asked = entries.flatMap((entry) => /^\[User\]: ([^]*)/.exec(entry)?.[1] ?? []).findLast(isFromUser);
  const edited = entries.flatMap((entry, at) => {
    const [, path] = /^\[Assistant tool calls\]: edit\(path="([^"]+)"/.exec(entry) ?? [];
    return path && entries[at + 1]?.startsWith("[Tool result]: Successfully") ? `\`${path}\`` : [];
  });
  const run = entries
    .filter((entry) => /^\[(Tool result\]: |User\]: Ran `)/.test(entry))
    .map(testRunIn)
    .findLast(Boolean);
  return [
    "I am a scripted model, so I can only sum up the conversation:",
    asked ? `- You last asked: “${clipLine(userTextOf(asked), 80)}”` : "- You have given me no task.",
    `- I have edited ${new Intl.ListFormat("en").format(new Set(edited)) || "no file"}.`,
    run ? `- The last test run had ${run.passed} passing and ${run.failed} failing.` : "- No test run has finished.",
  ].join("\n");
}
