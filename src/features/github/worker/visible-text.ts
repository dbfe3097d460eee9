/** What a person who reads a page on GitHub sees of its Markdown. Anything else could be an order that only pi reads. */

const CODE_OR_COMMENT = /(^ *(`{3,}|~{3,})[^]*?^ *\2|`[^`\n]+`)|<!--[^]*?(?:-->|(?![^]))/gm;
/** An emoji keeps the selector that colours it, and the joiner that combines it with the next one. */
const EMOJI_OR_INVISIBLE =
  /(\p{Extended_Pictographic}\p{Emoji_Modifier}?\uFE0F?(?:\u200D(?=\p{Extended_Pictographic}))?)|\p{Default_Ignorable_Code_Point}|[^\P{Cc}\n\t]/gu;

/** Leaves out HTML comments and invisible characters. */
export function visibleText(markdown: string): string {
  return markdown.replace(/\r\n?/g, "\n").replace(CODE_OR_COMMENT, "$1").replace(EMOJI_OR_INVISIBLE, "$1").trim();
}
