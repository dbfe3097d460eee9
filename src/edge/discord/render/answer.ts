/** Renders pi's answers, and the files that pi or a job sends. */
import * as v from "valibot";
import type { JobFile } from "../../../protocol/core-contract.ts";
import type { RecordedEvent } from "../../../protocol/events.ts";
import { describeSize, head, HIDDEN } from "../../../protocol/text.ts";
import { buttonSchema, CONTENT_LIMIT, type MessageBody } from "./body.ts";
import { inlineCode } from "./format.ts";
import { fitMarkdown } from "./markdown.ts";

/** A longer answer is posted as its start plus a file, because nobody reads ten messages in a row on a phone. */
const LONG_ANSWER = 8_000;
const MOST_PARTS = 8;
const START_LIMIT = 1_200;

/** The characters that the last post of a final answer leaves free for the lines that are edited in under it. */
export const ENDING_ROOM = 400;

/** What a feature adds under a final answer. */
export const endingPartSchema = v.object({
  /** In Markdown. It is shown in small print. */
  line: v.optional(v.string()),
  buttons: v.optional(v.array(buttonSchema)),
  /** It is shown before the others, even if it was added later. */
  isFirst: v.optional(v.boolean()),
  /** The part says that something is under way, so it is removed if the ending is closed before that has ended. */
  isProvisional: v.optional(v.boolean()),
});
export type EndingPart = v.InferOutput<typeof endingPartSchema>;

interface MessageWithFile {
  readonly body: MessageBody;
  readonly name: string;
  /** The content to post if Discord refuses the file. */
  readonly fallback: string;
}

function splitAnswer(text: string, isFinal: boolean): string[] {
  const parts = fitMarkdown(text);
  const last = parts.at(-1) ?? "";
  const limit = CONTENT_LIMIT - ENDING_ROOM;
  return isFinal && last.length > limit ? [...parts.slice(0, -1), ...fitMarkdown(last, limit)] : parts;
}

export function renderAnswer({
  text,
  at,
  pieces,
  isFinal = false,
}: Extract<RecordedEvent, { kind: "answer" }>): MessageBody[] | MessageWithFile {
  const parts = pieces <= 1 && text.length <= LONG_ANSWER ? splitAnswer(text, isFinal) : null;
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

export interface JobPost {
  readonly body: MessageBody;
  /** The file that the worker sent with the result. `fallback` is the content to post if Discord refuses the file. */
  readonly file?: { readonly name: string; readonly fallback: string };
}

/** The last line of a message whose file differs from the one on the machine. */
const HIDDEN_NOTE = "\n-# Secrets are hidden in the file.";

export function postWithFile(given: MessageBody, file: JobFile | null): JobPost {
  if (!file) return { body: given };
  const body = file.hasHidden ? { ...given, content: given.content + HIDDEN_NOTE } : given;
  const fallback = `${body.content}\n-# The file (${describeSize(file.size)}) could not be uploaded. It is at ${inlineCode(file.path, 250)}.`;
  return file.pieces > 0 ? { body, file: { name: file.name, fallback } } : { body: { ...body, content: fallback } };
}
