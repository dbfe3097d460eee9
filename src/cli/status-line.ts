/** The status lines that `tiller setup`, `deploy`, `doctor` and `service` print. */
import { styleText } from "node:util";

const MARKS = { ok: ["green", "✓"], failed: ["red", "✕"], note: ["yellow", "!"], skipped: ["gray", "-"] } as const;

/** Removes control characters, because the message may contain untrusted text such as a Discord server's name. */
export function printStatus(status: keyof typeof MARKS, message: string): void {
  const [colour, mark] = MARKS[status];
  console.log(`${styleText(colour, mark)} ${message.replace(/\p{Cc}/gu, " ")}`);
}
