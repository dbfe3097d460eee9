/** Tells text files, in which secrets are hidden, from binary files, which are never altered. */
import { isUtf8 } from "node:buffer";

export interface DecodedText {
  readonly text: string;
  /** Turns a text back into the file's encoding. */
  encode(text: string): Buffer;
}

/** These formats can consist of printable characters alone, but have offsets that any change would break. */
const BINARY_START = /^(%PDF-|!<arch>\n)/;
// oxlint-disable-next-line no-control-regex -- Text in an older encoding has none of these characters.
const CONTROL = /[\0-\x06\x0e-\x1a\x1c-\x1f]/;

/** Returns null for a binary file. */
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
