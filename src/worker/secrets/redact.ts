/** Finds and hides the secrets in a text: those that this process knows, and those that have a secret's form. */
import { HIDDEN } from "../../protocol/text.ts";
import { findByForm, findUnfinishedForm } from "./forms.ts";
import { findKnown, findUnfinishedKnown } from "./known.ts";
import { mergeSpans, replaceSpans, type Span } from "./spans.ts";

const SHORTEST_SECRET = 6;
// oxlint-disable-next-line no-control-regex -- Colour codes begin with the escape character.
const COLOUR = /\x1b\[[\d;]{0,40}[mK]/g;

/** The spans are merged. */
export function findSecrets(text: string): Span[] {
  if (text.length < SHORTEST_SECRET) return [];
  const colours = text.includes("\x1b") ? [...text.matchAll(COLOUR)] : [];
  // Colour codes can interrupt a secret, as when grep marks a match inside it.
  const plain = colours.length > 0 ? text.replace(COLOUR, "") : text;
  let [next, skipped] = [0, 0];
  const indexInText = (indexInPlain: number): number => {
    for (let colour = colours[next]; colour && colour.index <= indexInPlain + skipped; colour = colours[++next])
      skipped += colour[0].length;
    return indexInPlain + skipped;
  };
  return mergeSpans([...findKnown(plain), ...findByForm(plain)]).map(([start, end]) => [
    indexInText(start),
    indexInText(end - 1) + 1,
  ]);
}

/** Replaces each secret, and changes nothing else. */
export function redact(text: string): string {
  return replaceSpans(text, findSecrets(text));
}

/** For text that is still being written, without colour codes. Its end is hidden while that may be the start of a secret. */
export function redactUnfinished(text: string): string {
  const found = findSecrets(text);
  // What follows a whole secret is judged alone, or the secret would make any text beside it look like a token.
  const offset = found.at(-1)?.[1] ?? 0;
  const byForm = findUnfinishedForm(text.slice(offset)).map(([start, end]): Span => [offset + start, offset + end]);
  return replaceSpans(text, mergeSpans([...found, ...findUnfinishedKnown(text), ...byForm]));
}

interface EditableText {
  readonly shown: string;
  restore(answer: string): string;
}

/**
 * Hides the secrets in a text that a person is asked to edit, and puts them back in the answer. Each secret gets a
 * label of its own, so that the person can move, copy and delete them.
 */
export function hideForEditing(text: string): EditableText {
  const labels = new Map<string, string>();
  let number = 0;
  const labelOf = (secret: string): string => {
    let label = labels.get(secret);
    while (label === undefined || text.includes(label)) label = ++number === 1 ? HIDDEN : `[hidden ${number}]`;
    labels.set(secret, label);
    return label;
  };
  const shown = replaceSpans(text, findSecrets(text), labelOf);
  const secrets = new Map([...labels].map(([secret, label]) => [label, secret]));
  return { shown, restore: (answer) => answer.replace(/\[hidden( \d+)?\]/g, (label) => secrets.get(label) ?? label) };
}
