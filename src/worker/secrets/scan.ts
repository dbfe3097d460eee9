/**
 * Finds secrets on behalf of a session process, which is not told tiller's own, and so asks the supervisor. Code needs
 * this only where it cuts, encodes or examines text itself. All other text is filtered as it leaves the supervisor.
 */
import { findSecrets } from "./redact.ts";
import { mergeSpans, replaceSpans, type Span, spansByPart } from "./spans.ts";
import { decodeText } from "./text-files.ts";

/** The supervisor serves no other thread while it searches one chunk. */
const CHUNK_LENGTH = 512 * 1024;
/** A chunk comes with this much of the text on each side, so that a secret on its border is seen whole. */
const OVERLAP = 16 * 1024;
/** No secret continues across this, and a part that follows it starts a line. */
const SEPARATOR = "\n----\n";

export interface Scanner {
  /** Called once before each text, to bring the known secrets up to date. */
  refresh(): void;
  find(chunk: string): Span[] | Promise<Span[]>;
}

let scanner: Scanner = { refresh(): void {}, find: findSecrets };

/** Until this is called, the secrets that this process knows are used. */
export function delegateScanning(to: Scanner): void {
  scanner = to;
}

/** The spans are merged. */
export async function scanText(text: string): Promise<Span[]> {
  scanner.refresh();
  const spans: Span[] = [];
  for (let at = 0; at < text.length; at += CHUNK_LENGTH) {
    const from = Math.max(0, at - OVERLAP);
    for (const [start, end] of await scanner.find(text.slice(from, at + CHUNK_LENGTH + OVERLAP)))
      if (from + end > at && from + start < at + CHUNK_LENGTH) spans.push([from + start, from + end]);
  }
  return mergeSpans(spans);
}

export async function hasSecret(text: string): Promise<boolean> {
  return (await scanText(text)).length > 0;
}

export async function hideInText(text: string): Promise<string> {
  return replaceSpans(text, await scanText(text));
}

/** Like `hideInText` for each of the texts, in one search. */
export async function hideInEach(texts: readonly string[]): Promise<string[]> {
  const spans = spansByPart(texts, SEPARATOR, await scanText(texts.join(SEPARATOR)));
  return texts.map((text, index) => replaceSpans(text, spans.get(index) ?? []));
}

/** A binary file, and a text file without secrets, are returned as they are. */
export async function hideInFile(bytes: Buffer): Promise<{ readonly bytes: Buffer; readonly hasHidden: boolean }> {
  const decoded = decodeText(bytes);
  const spans = decoded ? await scanText(decoded.text) : [];
  if (!decoded || spans.length === 0) return { bytes, hasHidden: false };
  return { bytes: decoded.encode(replaceSpans(decoded.text, spans)), hasHidden: true };
}
