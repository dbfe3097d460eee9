import { describeSize, head, splitText as cut } from "../../protocol/text.ts";
import { type Body, CONTENT_LIMIT } from "./body.ts";
import { fitMarkdown } from "./markdown.ts";
import { inlineCode, plain } from "./plain.ts";
import type { RecordedEvent } from "../../protocol/events.ts";

/** A longer answer comes as its start and a file: nobody reads ten messages in a row on a phone. */
const LONG_ANSWER = 8_000;
const MOST_PARTS = 8;
const START_LIMIT = 1_200;

export interface WithFile {
  readonly body: Body;
  readonly name: string;
  /** The content to post if Discord will not take the file. */
  readonly instead: string;
}

export function renderAnswer({ text, at, pieces }: Extract<RecordedEvent, { kind: "answer" }>): Body[] | WithFile {
  const parts = pieces <= 1 && text.length <= LONG_ANSWER ? fitMarkdown(text) : null;
  if (parts && parts.length <= MOST_PARTS) return parts.map((content) => ({ content, tone: "normal" }));
  const piece = at[1] + 1;
  const [start = ""] = piece === 1 ? fitMarkdown(head(text, 3 * START_LIMIT), START_LIMIT) : [];
  const note = pieces > 1 ? `Part ${piece} of ${pieces} is in the file.` : "The whole answer is in the file.";
  return {
    body: { content: `${start}\n-# ${note}`.trim(), tone: piece === 1 ? "normal" : "quiet" },
    name: pieces > 1 ? `answer-${piece}.md` : "answer.md",
    instead:
      `${start}\n-# Discord would not take the rest as a file. Give the bot "Attach Files", and ask pi for it again.`.trim(),
  };
}

/** What an extension would show in pi's terminal, where no Markdown is read. */
export function renderNotice(text: string): Body[] {
  return cut(text, CONTENT_LIMIT / 2 - 100)
    .filter((part) => part.trim() !== "")
    .map((part) => ({ content: `ℹ ${plain(part, CONTENT_LIMIT - 2)}`, tone: "quiet" }));
}

export function renderFile({ path, size, comment, pieces }: Extract<RecordedEvent, { kind: "file" }>): WithFile {
  const where = `${inlineCode(path, 700)} (${describeSize(size)})`;
  const instead =
    `${comment}\n-# ${where} could not be uploaded: it is over this server's limit, or the bot lacks "Attach Files".`.trim();
  return {
    body: { content: pieces === 0 ? instead : comment.trim() || `-# ${where}`, tone: "normal" },
    name: head(path.split("/").at(-1) ?? "", 200).replace(/["\\\r\n]/g, "_") || "file",
    instead,
  };
}
