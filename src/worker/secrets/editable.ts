/** Hides the secrets in a text that a person is asked to edit, and puts them back in the answer. */
import { HIDDEN } from "../../protocol/hidden.ts";
import { findSecrets } from "./redact.ts";
import { replaceSpans } from "./spans.ts";

export interface EditableText {
  readonly shown: string;
  restore(answer: string): string;
}

/** Each secret gets a label of its own, so that the person can move, copy and delete them. */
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
