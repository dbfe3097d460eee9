/** The secrets that this process knows, and how they are found in text. outgoing.ts decides which text that applies to. */
import { readFileSync, statSync } from "node:fs";
import { toOneLine } from "../session/one-line.ts";

const SECRET_NAME = /KEY|TOKEN|SECRET|PASSWORD|^(access|refresh|authorization)$/i;
/** A value that is a path, or the name of an environment variable, only says where a secret is. */
const REFERENCE = /^[/~]|^[A-Z_]+$/;
/** A shorter value is a placeholder, such as "ollama". This exceeds the length of `HIDDEN`, so text never grows. */
const MIN_LENGTH = 12;
/** A shorter start of a secret gives little away, and is often ordinary text. */
const MIN_PREFIX_LENGTH = 8;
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

const modifiedAt = new Map<string, number>();

/**
 * Each file is JSON with secrets in its fields, or holds one bare secret. pi rewrites the files when it renews a
 * login, so call this often: it reads only those that have changed.
 */
export function registerSecretFiles(files: readonly string[]): void {
  for (const file of files) {
    const time = statSync(file, { throwIfNoEntry: false })?.mtimeMs;
    if (time === undefined || time === modifiedAt.get(file)) continue;
    modifiedAt.set(file, time);
    const text = readFileSync(file, "utf8");
    const fields = [...text.matchAll(/"([^"]+)"\s*:\s*"([^"]+)"/g)].map(
      ([, name = "", value]) => [name, value] as const,
    );
    registerSecrets(file.endsWith(".json") ? fields : [["secret", text]]);
  }
}

/** Replaces each whole secret, and changes nothing else, so that an approval still shows the command that would run. */
export function redact(text: string): string {
  if (text.length < MIN_LENGTH) return text;
  const hidden = secrets.reduce((result, secret) => result.replaceAll(secret, HIDDEN), text);
  return hidden.includes("\x1b")
    ? secrets.reduce((result, secret) => result.replace(withColours(secret), HIDDEN), hidden)
    : hidden;
}

/** Colour codes can interrupt a secret, as when grep marks a match inside it. */
function withColours(secret: string): RegExp {
  const characters = secret.split("").map((each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return new RegExp(characters.join(String.raw`(?:\x1b\[[\d;]*[mK])*`), "g");
}

/** For text that is still being written. Its end is hidden for as long as that may be the start of a secret. */
export function redactUnfinished(text: string): string {
  return secrets.reduce((result, secret) => {
    const start = secret.slice(0, MIN_PREFIX_LENGTH);
    for (let at = result.indexOf(start, result.length - secret.length); at !== -1; at = result.indexOf(start, at + 1))
      if (secret.startsWith(result.slice(at))) return result.slice(0, at) + HIDDEN;
    return result;
  }, redact(text));
}
