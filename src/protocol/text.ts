/**
 * Text as both the edge and a worker cut and describe it. Lengths are in UTF-16 units, which never undercount what
 * Discord counts.
 */

const graphemes = new Intl.Segmenter();

/** The longest start of `text` within `limit` that does not end inside a character. */
export function head(text: string, limit: number): string {
  if (text.length <= limit) return text;
  // Segmenting takes time in proportion to its input, so only the text around the cut is segmented.
  const from = Math.max(0, limit - 64);
  const index = graphemes.segment(text.slice(from, limit + 2)).containing(limit - from)?.index ?? 0;
  if (index > 0) return text.slice(0, from + index);
  const splitsPair = (text.codePointAt(limit - 1) ?? 0) > 0xffff;
  return text.slice(0, splitsPair ? limit - 1 : limit);
}

export function clip(text: string, limit: number): string {
  return text.length <= limit ? text : `${head(text, limit - 1)}…`;
}

/** The end of `text`, without half a character at its start. */
export function tail(text: string, limit: number): string {
  return text.slice(-limit).replace(/^[\udc00-\udfff]/, "");
}

export function describeSize(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1024 ** 2 ? `${Math.round(bytes / 1024)} KiB` : `${(bytes / 1024 ** 2).toFixed(1)} MiB`;
}

export function clipLine(text: string, limit: number): string {
  return clip(text.replace(/\s+/g, " ").trim(), limit);
}

/** Splits `text` into pieces of at most `limit` (2 or more), never inside a character. */
export function splitText(text: string, limit: number): string[] {
  const result: string[] = [];
  for (let rest = text; rest !== "";) {
    const piece = head(rest, limit);
    result.push(piece);
    rest = rest.slice(piece.length);
  }
  return result;
}

export function describeError(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Why a request got no answer. Node's `fetch` says only "fetch failed", and keeps the reason in the error's `cause`. */
export function describeNetworkError(error: unknown): string {
  const inner: unknown = error instanceof AggregateError ? error.errors[0] : error instanceof Error && error.cause;
  if (inner) return describeNetworkError(inner);
  // A proxy's URL can contain a password.
  return clipLine(describeError(error).replace(/\/\/[^/\s]+@/g, "//"), 150).replace(/\.$/, "");
}

/** Discord refuses a whole message for half a surrogate pair, so each is replaced. */
export function toWellFormedJson(value: unknown): string {
  return JSON.stringify(value, (_key, inner: unknown) => (typeof inner === "string" ? inner.toWellFormed() : inner));
}

/** Collapses white space like `clipLine`, but cuts nothing: text is only shortened after its secrets are hidden. */
export function toOneLine(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

/** How a thread shows the places at which the worker has hidden a secret. */
export const HIDDEN = "[hidden]";
/** In a diff, this ends each added line in which something is hidden, because a reviewer cannot read all of that line. */
export const HIDDEN_FLAG = " ⚠";

export function isFlaggedLine(line: string): boolean {
  return line.startsWith("+") && line.trimEnd().endsWith(HIDDEN_FLAG);
}
