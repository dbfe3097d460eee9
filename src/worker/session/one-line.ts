/** Collapses white space like `clipLine`, but cuts nothing: text is only shortened after its secrets are hidden. */
export function toOneLine(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}
