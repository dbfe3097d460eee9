/** Finds words in one conversation, and divides it into pages. These functions read no files. */
import { fold } from "../../../protocol/folding.ts";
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
  return fold(text.replaceAll(HIDDEN, "\0".repeat(HIDDEN.length)));
}

/** A message that is folded only when it is compared, because most searches are decided by the latest few. */
class Candidate {
  readonly speaker: Message["speaker"];
  text: string;
  #folded: string | undefined;
  #isChecked = false;

  constructor({ speaker, text }: Message) {
    this.speaker = speaker;
    this.text = text;
  }

  get folded(): string {
    return (this.#folded ??= comparable(this.text));
  }

  /** A transcript has its secrets hidden, apart from those that have become known since. Returns whether there were any. */
  hideNewSecrets(): boolean {
    const hasAny = !this.#isChecked && findKnown(this.text).length > 0;
    this.#isChecked = true;
    if (hasAny) [this.text, this.#folded] = [redact(this.text), undefined];
    return hasAny;
  }
}

interface Line {
  readonly message: Candidate;
  /** The index at which it ends in the message. */
  readonly end: number;
  readonly wordCount: number;
}

/**
 * Returns null unless the conversation has all of `required`, which are among `words`. Words are folded. Secrets are
 * hidden before a message counts, because otherwise a person could guess one by watching which searches match.
 */
export function findMatch(
  messages: readonly Message[],
  words: readonly string[],
  required: readonly string[],
): Match | null {
  const latestFirst = messages.map((message) => new Candidate(message)).reverse();
  for (;;) {
    const counted: Candidate[] = [];
    for (const word of required) {
      const message = latestFirst.find(({ folded }) => folded.includes(word));
      if (!message) return null;
      counted.push(message);
    }
    const best = findBestLine(latestFirst, words);
    if (best) counted.push(best.message);
    // Hiding is slower than comparing and can only take words away, so it is done only in the messages that count.
    if (counted.filter((message) => message.hideNewSecrets()).length > 0) continue;
    if (!best) return { best: null };
    const { speaker, text } = best.message;
    return { best: { speaker, line: excerpt(text.slice(text.lastIndexOf("\n", best.end - 1) + 1, best.end), words) } };
  }
}

function findBestLine(latestFirst: readonly Candidate[], words: readonly string[]): Line | null {
  let best = null as Line | null;
  for (const message of latestFirst) {
    const { folded } = message;
    const present = words.filter((word) => folded.includes(word));
    if (present.length <= (best?.wordCount ?? 0)) continue;
    const countsByEnd = new Map<number, number>();
    for (const word of present)
      for (let at = folded.indexOf(word); at >= 0;) {
        const newline = folded.indexOf("\n", at);
        const end = newline < 0 ? folded.length : newline;
        countsByEnd.set(end, (countsByEnd.get(end) ?? 0) + 1);
        at = folded.indexOf(word, end);
      }
    for (const [end, wordCount] of countsByEnd)
      if (wordCount > (best?.wordCount ?? 0)) best = { message, end, wordCount };
    if (best?.wordCount === words.length) break;
  }
  return best;
}

function excerpt(line: string, words: readonly string[]): string {
  const plain = toOneLine(line);
  const folded = comparable(plain);
  const first = Math.min(...words.map((word) => folded.indexOf(word)).filter((at) => at >= 0));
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
