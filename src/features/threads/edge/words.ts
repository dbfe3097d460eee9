import { fold } from "../../../protocol/folding.ts";
import { toOneLine } from "../../../protocol/text.ts";

/** An apostrophe inside a word neither opens a phrase nor closes one. */
const PHRASE_OR_WORD = /["“”„«»`]([^"“”„«»`]+)["“”„«»`]|'(.+?)'(?![\p{L}\p{N}])|([^\s"“”„«»`]+)/gu;
const CLOSING_PUNCTUATION = /[,.;:!?]+$/;

/**
 * Splits a search into distinct folded words. Words in quotation marks stay one phrase. Any other word loses the
 * punctuation after it, unless the search has nothing else.
 */
export function parseWords(text: string): string[] {
  const parts = [...fold(text.normalize()).matchAll(PHRASE_OR_WORD)];
  const words = parts.map(([, double, single, word = ""]) => double ?? single ?? word.replace(CLOSING_PUNCTUATION, ""));
  const kept = words.some(Boolean) ? words : parts.map(([typed]) => typed);
  return [...new Set(kept.map(toOneLine))].filter(Boolean);
}

/** The words that `text` does not have. */
export function wordsNotIn(text: string, words: readonly string[]): string[] {
  const folded = fold(text.normalize());
  return words.filter((word) => !folded.includes(word));
}
