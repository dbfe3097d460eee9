/** The few things that the scripted model understands. It matches words, and guesses nothing. */

export type Wish = "fix" | "first" | "last" | "add-test" | "run-tests" | "explain" | "drop";

const PATTERNS: readonly (readonly [Wish, RegExp])[] = [
  ["drop", /\b(never ?mind|forget it|leave it|(don['’]?t|do not) (fix|change|touch|edit))\b/i],
  ["first", /\bfirst (person|people|one|payer)\b/i],
  ["last", /\blast (person|one|payer)\b/i],
  ["add-test", /\b(add|write) (a|an|another|one more)( new| extra)? test\b/i],
  ["fix", /\b(fix|mend|repair)\b.*\b(tests?|bug|it|split|cents?)\b|\bmake the tests? pass\b/i],
  ["run-tests", /\brun (the )?tests?\b/i],
  ["explain", /\b(explain|describe|what is|what does)\b.*\b(project|code|split)\b|\blook around\b/i],
];

const ATTACHMENT = /^The attachment ".*" is saved at (.+)$/gm;
/** What a Thread puts after the words of a reply or of Ask pi. */
const QUOTE = /\n\n(This replies to the earlier message|The request above is about)[^]*?\n\{.*\}/;

/** A message without what tiller added to it. */
export function wordsOf(message: string): string {
  return message.replace(ATTACHMENT, "").replace(QUOTE, "").trim();
}

export function wishesIn(message: string): Wish[] {
  const wishes = PATTERNS.filter(([, pattern]) => pattern.test(wordsOf(message))).map(([wish]) => wish);
  return wishes.includes("drop") ? ["drop"] : wishes;
}

export function filesIn(message: string): string[] {
  return [...message.matchAll(ATTACHMENT)].map(([, path = ""]) => path);
}

/** What stands of all these messages: "never mind" takes back whatever came before it. */
export function standingWishes(said: readonly string[]): Wish[] {
  const all = said.flatMap(wishesIn);
  return all.slice(all.lastIndexOf("drop") + 1);
}
