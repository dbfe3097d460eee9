/** Finds words in one conversation, and divides it into pages. These functions read no files. */
import { clip, HIDDEN, splitText, toOneLine } from "../../../protocol/text.ts";
import { findKnown } from "../../../worker/secrets/known.ts";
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
  const candidates = messages.map((message) => ({ ...message, folded: comparable(message.text) }));
  if (!required.every((word) => candidates.some(({ folded }) => folded.includes(word)))) return null;
  const missing = new Set(required);
  let best = { speaker: "pi" as Message["speaker"], line: "", found: [] as string[] };
  const isNews = (found: string[]): boolean =>
    found.length > best.found.length || found.some((word) => missing.has(word));
  const wordsByLine = (folded: string): string[][] => folded.split("\n").map(wordsIn);
  for (const { speaker, text, folded } of candidates.reverse()) {
    // Hiding is slower than comparing, and can only take words away.
    if (!isNews(wordsIn(folded)) || !wordsByLine(folded).some(isNews)) continue;
    // A transcript has its secrets hidden, apart from the values that have become known since it was written.
    const shown = findKnown(text).length > 0 ? redact(text) : text;
    for (const [at, found] of wordsByLine(shown === text ? folded : comparable(shown)).entries()) {
      for (const word of found) missing.delete(word);
      if (found.length > best.found.length) best = { speaker, line: shown.split("\n")[at] ?? "", found };
    }
  }
  if (missing.size > 0) return null;
  return { best: best.found.length > 0 ? { speaker: best.speaker, line: excerpt(best.line, best.found) } : null };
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
