/** The secrets that this process knows, and how they are found in text. outgoing.ts decides which text that applies to. */
import { readFileSync, statSync } from "node:fs";
import { toOneLine } from "../session/one-line.ts";

const SECRET_NAME = /KEY|TOKEN|SECRET|PASSWORD|^(access|refresh|authorization)$/i;
/** A value that is a path, or the name of an environment variable, only says where a secret is. */
const REFERENCE = /^[/~]|^[A-Z_]+$/;
/** A shorter value is a placeholder, such as "ollama". This exceeds the length of `HIDDEN`, so text never grows. */
const MIN_LENGTH = 12;
/** A shorter start of a secret is often ordinary text, such as "https://github.com". */
const MIN_PREFIX_LENGTH = 20;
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
  return text.length < MIN_LENGTH ? text : secrets.reduce((result, secret) => result.replaceAll(secret, HIDDEN), text);
}

/** For text that is still being written, whose end may be the start of a secret. */
export function redactUnfinished(text: string): string {
  return secrets.reduce((result, secret) => {
    const at = result.lastIndexOf(secret.slice(0, MIN_PREFIX_LENGTH));
    return at !== -1 && secret.startsWith(result.slice(at)) ? result.slice(0, at) + HIDDEN : result;
  }, redact(text));
}
