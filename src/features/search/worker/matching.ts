/** Finds words in one conversation, and divides it into pages. These functions read no files. */
import { clip, HIDDEN, splitText, toOneLine } from "../../../protocol/text.ts";
import { redact } from "../../../worker/secrets/redact.ts";
import { EXCERPT_LIMIT, type Message, PAGE_LIMIT } from "../contract.ts";

/** How much of a long line is shown before the word. */
const LEAD_LENGTH = 30;
/** What a message takes on a page besides its text. */
const MESSAGE_OVERHEAD = 30;

interface Match {
  /** The latest of the lines that have the most words, or null if there is no word at all. */
  readonly best: { readonly speaker: Message["speaker"]; readonly line: string } | null;
}

/** A mark for a hidden secret matches nothing. Its replacement keeps every character at its index. */
function comparable(text: string): string {
  return text.replaceAll(HIDDEN, "\0".repeat(HIDDEN.length)).toLowerCase();
}

/**
 * Returns null unless the conversation has all of `required`, which are among `words`. Words are in lower case. Secrets
 * are hidden before a message counts, because otherwise a person could guess one by watching which searches match.
 */
export function findMatch(
  messages: readonly Message[],
  words: readonly string[],
  required: readonly string[],
): Match | null {
  const wordsIn = (text: string): string[] => words.filter((word) => text.includes(word));
  const candidates = messages.map((message) => ({ ...message, has: wordsIn(message.text.toLowerCase()) }));
  if (!required.every((word) => candidates.some(({ has }) => has.includes(word)))) return null;
  const missing = new Set(required);
  let [best, most]: [Match["best"], number] = [null, 0];
  for (const { speaker, text, has } of candidates.reverse()) {
    // Hiding takes far longer than comparing, and can only take words away.
    if (has.length <= most && !has.some((word) => missing.has(word))) continue;
    for (const line of redact(text).split("\n")) {
      const found = wordsIn(comparable(line));
      for (const word of found) missing.delete(word);
      if (found.length > most) [best, most] = [{ speaker, line: excerpt(line, found) }, found.length];
    }
  }
  return missing.size > 0 ? null : { best };
}

function excerpt(line: string, words: readonly string[]): string {
  const plain = toOneLine(line);
  const first = Math.min(...words.map((word) => comparable(plain).indexOf(word)));
  if (plain.length <= EXCERPT_LIMIT || first <= LEAD_LENGTH) return clip(plain, EXCERPT_LIMIT);
  const space = plain.indexOf(" ", first - LEAD_LENGTH);
  return clip(`…${plain.slice(space >= 0 && space < first ? space + 1 : first)}`, EXCERPT_LIMIT).toWellFormed();
}

/** The first page has the latest messages. Within a page they are in their order. There is always a page. */
export function paginate(messages: readonly Message[]): Message[][] {
  const pieces = messages.flatMap(({ speaker, text }) =>
    text.length <= PAGE_LIMIT
      ? { speaker, text }
      : splitText(redact(text), PAGE_LIMIT).map((piece) => ({ speaker, text: piece })),
  );
  const pages: Message[][] = [[]];
  let length = 0;
  for (const piece of pieces.reverse()) {
    if (length > 0 && length + piece.text.length > PAGE_LIMIT) {
      pages.push([]);
      length = 0;
    }
    pages.at(-1)?.unshift(piece);
    length += piece.text.length + MESSAGE_OVERHEAD;
  }
  return pages;
}
