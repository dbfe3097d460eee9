/** The secrets that this process knows of. Whatever leaves for the thread has them hidden. */
import { existsSync, readFileSync } from "node:fs";

const SECRET_NAME = /KEY|TOKEN|SECRET|PASSWORD|^(access|refresh|authorization)$/i;
/** Anything shorter is a placeholder, such as "ollama". A path, or the name of a variable, is no secret either. */
const SHORTEST = 12;

const known = new Set<string>();

export function learnSecrets(entries: Iterable<readonly [name: string, value: string | undefined]>): void {
  for (const [name, value = ""] of entries) {
    const secret = value.replace(/^Bearer /, "").trim();
    if (SECRET_NAME.test(name) && secret.length >= SHORTEST && !/^[/~]|^[A-Z_]+$/.test(secret)) known.add(secret);
  }
}

/** Each is JSON with secrets in its fields, or one bare secret. They change when pi renews a login. */
export function learnSecretsIn(files: readonly string[]): void {
  for (const file of files.filter((each) => existsSync(each))) {
    const text = readFileSync(file, "utf8");
    const fields = [...text.matchAll(/"([^"]+)"\s*:\s*"([^"]+)"/g)].map(
      ([, name = "", value]) => [name, value] as const,
    );
    learnSecrets(file.endsWith(".json") ? fields : [["secret", text]]);
  }
}

export function redact(text: string): string {
  let shown = text;
  for (const secret of known) shown = shown.replaceAll(secret, "[hidden]");
  return shown;
}
