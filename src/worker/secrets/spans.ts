/** Places in a text at which secrets were found. */
import { HIDDEN } from "../../protocol/text.ts";

/** The index of the first character, and the index after the last. */
export type Span = readonly [start: number, end: number];

/** The result is in order, and none of its spans overlap. */
export function mergeSpans(spans: readonly Span[]): Span[] {
  const merged: [number, number][] = [];
  for (const [start, end] of spans.toSorted((a, b) => a[0] - b[0])) {
    const last = merged.at(-1);
    if (last && start < last[1]) last[1] = Math.max(last[1], end);
    else merged.push([start, end]);
  }
  return merged;
}

/** `spans` must have been merged. */
export function replaceSpans(
  text: string,
  spans: readonly Span[],
  replacement: (secret: string) => string = () => HIDDEN,
): string {
  let [result, from] = ["", 0];
  for (const [start, end] of spans) {
    result += text.slice(from, start) + replacement(text.slice(start, end));
    from = end;
  }
  return result + text.slice(from);
}

/**
 * Divides the merged spans of `parts.join(separator)` among the parts. The result has an entry for the index of each
 * part that has any, with spans that count from the start of that part.
 */
export function spansByPart(parts: readonly string[], separator: string, spans: readonly Span[]): Map<number, Span[]> {
  const result = new Map<number, Span[]>();
  let [index, offset] = [0, 0];
  for (const [start, end] of spans) {
    for (let part = parts[index]; part !== undefined; part = parts[++index]) {
      const [from, to] = [Math.max(0, start - offset), Math.min(part.length, end - offset)];
      if (from < to) (result.get(index) ?? result.set(index, []).get(index))?.push([from, to]);
      if (end <= offset + part.length) break;
      offset += part.length + separator.length;
    }
  }
  return result;
}
