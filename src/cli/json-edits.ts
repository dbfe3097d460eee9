/**
 * Edits JSON that may have comments, and changes no character beyond the value concerned. jsonc-parser's own `modify`
 * reformats the lines around an edit, and moves or drops the comment beside the previous entry.
 */
import { applyEdits, createScanner, type Edit, type Node } from "jsonc-parser";

export function replaceNode(text: string, { offset, length }: Node, json: string): string {
  return applyEdits(text, [{ offset, length, content: json }]);
}

/** Adds an item to a list, or a property to an object, in the layout that the last one has. */
export function appendChild(text: string, parent: Node, json: string): string {
  const [last, closing] = [parent.children?.at(-1), endOf(parent) - 1];
  if (!last) {
    const content = parent.type === "array" ? json : ` ${json} `;
    return applyEdits(text, [{ offset: parent.offset + 1, length: 0, content }]);
  }
  const lineStart = /(\r\n?|\n)[ \t]*$/.exec(text.slice(0, last.offset))?.[0];
  const end = text.slice(0, closing).trimEnd().length;
  if (lineStart === undefined || !/[\r\n]/.test(text.slice(end, closing)))
    return applyEdits(text, [{ offset: endOf(last), length: 0, content: `, ${json}` }]);
  const hasTrailingComma = commaAfter(text, last) !== null;
  const comments = text.slice(endOf(last), end);
  const content = hasTrailingComma ? `${comments}${lineStart}${json},` : `,${comments}${lineStart}${json}`;
  return applyEdits(text, [{ offset: endOf(last), length: comments.length, content }]);
}

/** Removes a property with its comma, and its line if nothing else is on that. */
export function removeChild(text: string, node: Node): string {
  const siblings = node.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(node) - 1];
  const comma = commaAfter(text, node) ?? (previous ? commaAfter(text, previous) : null);
  const end = comma === endOf(node) ? comma + 1 : endOf(node);
  const isLastOnLine = /^[ \t]*[\r\n]/.test(text.slice(end));
  const before = text.slice(0, node.offset);
  const startsLine = /[\r\n][ \t]*$/.test(before);
  const space = startsLine && !isLastOnLine ? "" : (/(\r\n?|\n)?[ \t]*$/.exec(before)?.[0] ?? "");
  const offset = node.offset - space.length;
  const edits: Edit[] = [{ offset, length: end - offset, content: "" }];
  if (comma !== null && comma !== endOf(node)) edits.push({ offset: comma, length: 1, content: "" });
  return applyEdits(text, edits);
}

function endOf({ offset, length }: Node): number {
  return offset + length;
}

function commaAfter(text: string, node: Node): number | null {
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : null;
}
