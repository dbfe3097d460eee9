/** Recognizes the few requests that the scripted model understands, by matching regular expressions. */
import * as v from "valibot";

export type Intent =
  | "fix"
  | "first"
  | "last"
  | "add-test"
  | "document"
  | "run-tests"
  | "explain"
  | "serve"
  | "compare"
  | "cancel"
  | "go-on";

const PATTERNS: readonly (readonly [Intent, RegExp])[] = [
  ["cancel", /\b(never ?mind|forget it|leave it|(don['’]?t|do not) (fix|change|touch|edit))\b/i],
  ["first", /\bfirst (person|people|one|payer)\b/i],
  ["last", /\blast (person|one|payer)\b/i],
  ["add-test", /\b(add|write) (a|an|another|one more)( new| extra)? test\b/i],
  ["document", /\b(update|fix) the (readme|docs)\b/i],
  ["fix", /\b(fix|mend|repair)\b.*\b(tests?|bug|it|split|cents?)\b|\bmake the tests? pass\b/i],
  ["run-tests", /\brun (the )?tests?\b/i],
  ["explain", /\b(explain|describe|what is|what does)\b.*\b(project|code|split)\b|\blook around\b/i],
  ["serve", /\b(start|run|show me|open) the (app|server|page)\b/i],
  ["compare", /\btry (it )?(both|two) ways\b/i],
  ["go-on", /\b(go on|carry on|continue|keep going)\b/i],
];

const ATTACHMENT = /^The attachment ".*" is saved at (.+)$/gm;
/** Matches the quote that follows a reply, Ask pi, Comment, Fix it, a hook's prompt, a link or a thread's first task. */
const QUOTE =
  /\n\n(This replies to the earlier|The (request|comment) above is about|Below is |The Discord thread in|The message above is about|The user sent only the link)[^]*?\n\{.*\}/g;
/** Matches the note that the edge appends to a message that nobody typed. */
const NOTE = /\n\n\((A schedule sent|A hook sent|This was) .*\)$/;
/** Matches the notes that say whether pi may only write a plan. */
const PLANNING_NOTE = /\n\n\(You are (not )?planning.*\)/g;
const FORGE_QUOTE =
  /\n\n(?:Below is the log or the comment|The message above is about|The user sent only the link).*\n(\{.*\})/;
const forgeQuoteSchema = v.pipe(v.string(), v.parseJson(), v.object({ text: v.string() }));

/** Returns what the user wrote, without the attachment paths and the quote and note that tiller added. */
export function userTextOf(message: string): string {
  return message.replace(ATTACHMENT, "").replace(QUOTE, "").replace(PLANNING_NOTE, "").replace(NOTE, "").trim();
}

/** The request behind Fix it or a link is in the log, the review or the issue that it quotes. */
export function requestIn(message: string): string {
  const [own, quote] = [userTextOf(message), v.safeParse(forgeQuoteSchema, FORGE_QUOTE.exec(message)?.[1])];
  // Fix it always sends the same words, while a person can say what they want done about an issue.
  const saysWhat = !message.includes("\n\nBelow is the log") && PATTERNS.some(([, pattern]) => pattern.test(own));
  return quote.success && !saysWhat ? quote.output.text : own;
}

export function intentsIn(message: string): Intent[] {
  const intents = PATTERNS.filter(([, pattern]) => pattern.test(requestIn(message))).map(([intent]) => intent);
  return intents.includes("cancel") ? ["cancel"] : intents;
}

export function asksForPlan(message: string): boolean {
  return message.includes("\n\n(You are planning");
}

export function attachedPaths(message: string): string[] {
  return [...message.matchAll(ATTACHMENT)].map(([, path = ""]) => path);
}

/** Returns the intents that still apply. A message such as "never mind" cancels every earlier one. */
export function activeIntents(userMessages: readonly string[]): Intent[] {
  const all = userMessages.flatMap(intentsIn);
  return all.slice(all.lastIndexOf("cancel") + 1);
}
