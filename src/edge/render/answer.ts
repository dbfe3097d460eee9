import type { Fact } from "../../protocol/frames.ts";
import type { Upload } from "../discord/requests.ts";
import type { Body } from "./body.ts";
import { splitMarkdown } from "./split.ts";

/** A longer answer comes as its start and a file: Discord takes about one message a second. */
export const LONG_ANSWER = 10_000;

export function renderAnswer({ text, at, pieces }: Extract<Fact, { kind: "answer" }>): { body: Body; file?: Upload }[] {
  if (pieces <= 1 && text.length <= LONG_ANSWER) {
    return splitMarkdown(text).map((content) => ({ body: { content, tone: "normal" } }));
  }
  const piece = at[1] + 1;
  const name = pieces > 1 ? `answer-${piece}.md` : "answer.md";
  const note = pieces > 1 ? `-# Part ${piece} of ${pieces} is in the file.` : "-# The whole answer is in the file.";
  const [start = ""] = piece === 1 ? splitMarkdown(text.slice(0, LONG_ANSWER), 1_500) : [];
  const body: Body = { content: `${start.trimEnd()}\n${note}`.trim(), tone: piece === 1 ? "normal" : "quiet" };
  return [{ body, file: { name, text } }];
}
