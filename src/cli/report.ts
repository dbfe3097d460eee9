/** The lines that setup, deploy and doctor print. */
import { styleText } from "node:util";

const MARKS = { ok: ["green", "✓"], failed: ["red", "✕"], note: ["yellow", "!"], skipped: ["gray", "-"] } as const;

/** A server's name, say, is someone else's text, and must not drive the terminal. */
export function tell(status: keyof typeof MARKS, sentence: string): void {
  const [colour, mark] = MARKS[status];
  console.log(`${styleText(colour, mark)} ${sentence.replace(/\p{Cc}/gu, " ")}`);
}
