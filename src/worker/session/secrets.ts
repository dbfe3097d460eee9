/** The secrets that this process knows, and how they are found in text. Only outgoing.ts calls `redact`. */
import { existsSync, readFileSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { toOneLine } from "./one-line.ts";

const SECRET_NAME = /KEY|TOKEN|SECRET|PASSWORD|^(access|refresh|authorization)$/i;
/** A value that is a path, or the name of an environment variable, only says where a secret is. */
const REFERENCE = /^[/~]|^[A-Z_]+$/;
/** A shorter value is a placeholder, such as "ollama". This exceeds the length of `HIDDEN`, so text never grows. */
const MIN_LENGTH = 12;
const HIDDEN = "[hidden]";

/** The longest comes first, so that a secret which contains another one is hidden whole. */
let secrets: readonly string[] = [];

/** Registers each value whose name suggests a secret, also as it appears in JSON and with its white space collapsed. */
export function registerSecrets(entries: Iterable<readonly [name: string, value: string | undefined]>): void {
  const found = [...entries].flatMap(([name, value = ""]) => {
    const secret = value.replace(/^Bearer /, "").trim();
    if (!SECRET_NAME.test(name) || secret.length < MIN_LENGTH || REFERENCE.test(secret)) return [];
    const escaped = JSON.stringify(secret).slice(1, -1);
    return [secret, toOneLine(secret), escaped, toOneLine(escaped)].filter(({ length }) => length >= MIN_LENGTH);
  });
  secrets = [...new Set([...secrets, ...found])].sort((a, b) => b.length - a.length);
}

/**
 * Each file is JSON with secrets in its fields, or holds one bare secret. pi rewrites the files when it renews a
 * login, so they have to be read again from time to time.
 */
export function registerSecretFiles(files: readonly string[]): void {
  for (const file of files.filter((each) => existsSync(each))) {
    const text = readFileSync(file, "utf8");
    const fields = [...text.matchAll(/"([^"]+)"\s*:\s*"([^"]+)"/g)].map(
      ([, name = "", value]) => [name, value] as const,
    );
    registerSecrets(file.endsWith(".json") ? fields : [["secret", text]]);
  }
}

export function redact(text: string): string {
  if (text.length < MIN_LENGTH) return text;
  const redacted = hideSecrets(text);
  // Terminal escape codes can interrupt a secret, as they do when grep colours a match inside it.
  const plain = stripVTControlCharacters(redacted);
  if (plain === redacted) return redacted;
  const redactedPlain = hideSecrets(plain);
  return redactedPlain === plain ? redacted : redactedPlain;
}

/**
 * Text can arrive already cut, for example by an extension, or because the model is still writing it. So after the
 * whole secrets, this hides the parts of `MIN_LENGTH` or more that a cut has left.
 */
function hideSecrets(text: string): string {
  const withoutWhole = secrets.reduce((result, secret) => result.replaceAll(secret, HIDDEN), text);
  return secrets.reduce((result, secret) => hideCutPrefixes(hideCutSuffix(result, secret), secret), withoutWhole);
}

/** Hides the end of `secret` at the very start of the text. */
function hideCutSuffix(text: string, secret: string): string {
  const at = text.length < MIN_LENGTH ? -1 : secret.indexOf(text.slice(0, MIN_LENGTH));
  return at !== -1 && text.startsWith(secret.slice(at)) ? HIDDEN + text.slice(secret.length - at) : text;
}

/** Hides the start of `secret` before an ellipsis, and at the very end of the text. */
function hideCutPrefixes(text: string, secret: string): string {
  const start = secret.slice(0, MIN_LENGTH);
  if (!text.includes(start)) return text;
  return text
    .split("…")
    .map((part) => {
      const at = part.lastIndexOf(start);
      return at !== -1 && secret.startsWith(part.slice(at)) ? part.slice(0, at) + HIDDEN : part;
    })
    .join("…");
}
