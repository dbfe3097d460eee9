/** Turns what an extension draws for pi's terminal into plain text. */
import { stripVTControlCharacters } from "node:util";

/** A component of pi's terminal interface. */
export interface Component {
  render(width: number): readonly string[];
  handleInput?(data: string): void;
  invalidate?(): void;
  dispose?(): void;
}

/**
 * Components are drawn this wide so that they wrap no line. The reader's device wraps the text instead, and a secret
 * that was wrapped would no longer be recognised and hidden.
 */
export const COLUMNS = 2_400;

/** pi marks the cursor of a text field with these sequences. Images are sent in the same way. */
// oxlint-disable-next-line no-control-regex -- These are a terminal's escape sequences.
const APPLICATION_SEQUENCE = /\x1b_[^\x07\x1b]*(?:\x07|\x1b\\)/g;
const BOX_LINES = /[─━═╌┄]{3,}|[╭╮╰╯┌┐┘╔╗╚╝]/g;
const BOX_SIDES = /^ *[│┃║]|[│┃║]$/g;

/** Removes the colours that extensions add for a terminal. Extensions are untyped, so `text` may not be a string. */
export function plainText(text: unknown): string {
  return stripVTControlCharacters(String(text).replace(APPLICATION_SEQUENCE, "")).toWellFormed();
}

/** Removes colours, borders, padding and repeated empty lines. The lines keep their indentation relative to each other. */
export function plainLines(drawn: readonly string[]): string[] {
  const lines = drawn.map((line) => {
    const text = plainText(line).trimEnd().replace(BOX_SIDES, "").replace(BOX_LINES, "").trimEnd();
    return /^[ ├┤└┬┴─]*$/.test(text) ? "" : text.replace(/ {20,}/g, "  ");
  });
  const indent = lines.reduce((least, line) => (line ? Math.min(least, line.search(/\S/)) : least), Infinity);
  return lines
    .slice(0, lines.findLastIndex(Boolean) + 1)
    .filter((line, index) => line || lines[index - 1])
    .map((line) => line.slice(indent));
}

/** Returns undefined if `draw` gives no component or throws. pi's terminal also goes on after a renderer has failed. */
export function drawAsText(draw: () => Component | undefined): string | undefined {
  try {
    const component = draw();
    return component && plainLines(component.render(COLUMNS)).join("\n");
  } catch {
    return undefined;
  }
}
