/** Autocomplete choices, and how typed text selects among them. */
import * as v from "valibot";
import { textUpTo } from "./fields.ts";

/** Discord's limits on the number of choices, and on the length of each name and value. */
export const CHOICES_LIMIT = 25;
export const CHOICE_LIMIT = 100;

const choice = v.object({ name: textUpTo(CHOICE_LIMIT), value: textUpTo(CHOICE_LIMIT) });
export type Choice = v.InferOutput<typeof choice>;

export const choicesSchema = v.pipe(v.array(choice), v.maxLength(CHOICES_LIMIT));

/** A value without its "provider/" or "skill:" prefix, which people leave out. */
function unprefixed(value: string): string {
  return value.replace(/^[^/:]*[/:]/, "");
}

/** The choices that contain every typed word: exact matches first, then those that start with the typed text. */
export function filterChoices<Each extends Choice>(all: readonly Each[], typed: string): Each[] {
  const sought = typed.trim().toLowerCase();
  const words = sought.split(/\s+/);
  const rank = ({ name, value }: Choice): number => {
    const names = [name, value, unprefixed(value)].map((each) => each.toLowerCase());
    return names.includes(sought) ? 0 : names.some((each) => each.startsWith(sought)) ? 1 : 2;
  };
  return all
    .filter(({ name, value }) => words.every((word) => `${name} ${value}`.toLowerCase().includes(word)))
    .sort((a, b) => rank(a) - rank(b));
}

/** The best matches, as many as Discord can show. */
export function matchingChoices<Each extends Choice>(all: readonly Each[], typed: string): Each[] {
  return filterChoices(all, typed).slice(0, CHOICES_LIMIT);
}

/** Discord also submits text that was not picked from the list. This finds its exact match, or else its only match. */
export function resolveChoice<Each extends Choice>(all: readonly Each[], typed: string): Each | undefined {
  const found = filterChoices(all, typed);
  const sought = typed.trim().toLowerCase();
  const isExact = (text: string): boolean => text.toLowerCase() === sought;
  return (
    found.find(({ value }) => isExact(value)) ??
    found.find(({ name, value }) => isExact(name) || isExact(unprefixed(value))) ??
    (found.length === 1 ? found[0] : undefined)
  );
}
