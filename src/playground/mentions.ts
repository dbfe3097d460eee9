/** Finds the places where typed text mentions the bot. In Discord a person picks a mention from a list. */

/**
 * Code and escaped characters are matched first, so that they are skipped. A mention stands by itself, which the `@pi`
 * of `@pi/sdk`, `@pi-tiller`, `me@pi` and `https://host/@pi` does not.
 */
const CODE_OR_MENTION =
  /\\.|```[^]*?```|``[^]*?``|`[^`]*`|(?<=^|[\s(*~|>"“,])(@pi)(?![\p{L}\p{N}_@/-]|\.[\p{L}\p{N}])/giu;

export function replaceMentions(text: string, replacement: string): string {
  return text.replace(CODE_OR_MENTION, (all, mention: string | undefined) => (mention ? replacement : all));
}
