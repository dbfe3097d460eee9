/**
 * Finds secrets on behalf of a session process, which is not told tiller's own, and so asks the supervisor. Code needs
 * this only where it cuts, encodes or examines text itself. All other text is filtered as it leaves the supervisor.
 */
import { isUtf8 } from "node:buffer";
import { findSecrets } from "./redact.ts";
import { mergeSpans, replaceSpans, type Span, spansByPart } from "./spans.ts";

/** The supervisor serves no other thread while it searches one chunk. */
const CHUNK_LENGTH = 512 * 1024;
/** A chunk comes with this much of the text on each side, so that a secret on its border is seen whole. */
const OVERLAP = 16 * 1024;
/** No secret continues across this, and a part that follows it starts a line. */
const SEPARATOR = "\n----\n";

interface Scanner {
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

interface DecodedText {
  readonly text: string;
  /** Turns a text back into the file's encoding. */
  encode(text: string): Buffer;
}

/** These formats can consist of printable characters alone, but have offsets that any change would break. */
const BINARY_START = /^(%PDF-|!<arch>\n)/;
// oxlint-disable-next-line no-control-regex -- Text in an older encoding has none of these characters.
const CONTROL = /[\0-\x06\x0e-\x1a\x1c-\x1f]/;

/**
 * Tells text files, in which secrets are hidden, from binary files, which are never altered. Returns null for a binary
 * file.
 */
export function decodeText(bytes: Buffer): DecodedText | null {
  const mark = bytes.toString("hex", 0, 2);
  if ((mark === "fffe" || mark === "feff") && bytes.length % 2 === 0) {
    const inOrder = (some: Buffer): Buffer => (mark === "feff" ? Buffer.from(some).swap16() : some);
    const text = inOrder(bytes).toString("utf16le");
    return CONTROL.test(text) || !text.isWellFormed()
      ? null
      : { text, encode: (changed) => inOrder(Buffer.from(changed, "utf16le")) };
  }
  if (bytes.includes(0) || BINARY_START.test(bytes.toString("latin1", 0, 8))) return null;
  // Latin-1 maps every byte to a character and back, so it preserves any encoding of one byte a character.
  const encoding = isUtf8(bytes) ? "utf8" : "latin1";
  const text = bytes.toString(encoding);
  return encoding === "latin1" && CONTROL.test(text)
    ? null
    : { text, encode: (changed) => Buffer.from(changed, encoding) };
}
