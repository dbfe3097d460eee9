import { toOneLine } from "../../../protocol/text.ts";

/** Splits a search into distinct words in lower case. Words in quotation marks, a phone's curly ones too, stay one phrase. */
export function parseWords(text: string): string[] {
  const parts = text
    .normalize()
    .toLowerCase()
    .matchAll(/["“”„`]([^"“”„`]+)["“”„`]|([^\s"“”„`]+)/g);
  return [...new Set([...parts].map(([, phrase, word = ""]) => toOneLine(phrase ?? word)))].filter(Boolean);
}
