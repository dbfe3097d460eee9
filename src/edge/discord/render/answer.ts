/** Renders the answers that pi writes, and the files that it sends. */
import { HIDDEN } from "../../../protocol/hidden.ts";
import { describeSize, head } from "../../../protocol/text.ts";
import { type MessageBody } from "./body.ts";
import { fitMarkdown } from "./markdown.ts";
import { inlineCode } from "./format.ts";
import { HIDDEN_NOTE } from "./job-result.ts";
import type { RecordedEvent } from "../../../protocol/events.ts";

/** A longer answer is posted as its start plus a file, because nobody reads ten messages in a row on a phone. */
const LONG_ANSWER = 8_000;
const MOST_PARTS = 8;
const START_LIMIT = 1_200;

export interface MessageWithFile {
  readonly body: MessageBody;
  readonly name: string;
  /** The content to post if Discord refuses the file. */
  readonly fallback: string;
}

export function renderAnswer({
  text,
  at,
  pieces,
}: Extract<RecordedEvent, { kind: "answer" }>): MessageBody[] | MessageWithFile {
  const parts = pieces <= 1 && text.length <= LONG_ANSWER ? fitMarkdown(text) : null;
  if (parts && parts.length <= MOST_PARTS) return parts.map((content) => ({ content, tone: "normal" }));
  const piece = at[1] + 1;
  const [start = ""] = piece === 1 ? fitMarkdown(head(text, 3 * START_LIMIT), START_LIMIT) : [];
  const note = pieces > 1 ? `Part ${piece} of ${pieces} is in the file.` : "The whole answer is in the file.";
  const hidden = text.includes(HIDDEN) ? HIDDEN_NOTE : "";
  return {
    body: { content: `${start}\n-# ${note}${hidden}`.trim(), tone: piece === 1 ? "normal" : "quiet" },
    name: pieces > 1 ? `answer-${piece}.md` : "answer.md",
    fallback:
      `${start}\n-# Discord would not take the rest as a file. Give the bot "Attach Files", and ask pi for it again.`.trim(),
  };
}

export function renderFile(file: Extract<RecordedEvent, { kind: "file" }>): MessageWithFile {
  const { path, size, comment, pieces, hasHidden } = file;
  const where = `${inlineCode(path, 700)} (${describeSize(size)})`;
  const fallback =
    `${comment}\n-# ${where} could not be uploaded: it is over this server's limit, or the bot lacks "Attach Files".`.trim();
  return {
    body: {
      content: pieces === 0 ? fallback : (comment.trim() || `-# ${where}`) + (hasHidden ? HIDDEN_NOTE : ""),
      tone: "normal",
    },
    name: head(path.split("/").at(-1) ?? "", 200).replace(/["\\\r\n]/g, "_") || "file",
    fallback,
  };
}
