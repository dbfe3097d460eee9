/** Reads the secrets in files: tiller's and pi's settings, and a project's env files, keys and remotes. */
import { closeSync, constants, fstatSync, openSync, readFileSync, statSync } from "node:fs";
import { basename } from "node:path";
import { parseEnv } from "node:util";
import { stampOf } from "../../host/paths.ts";
import { secretsIn } from "./definition.ts";
import { findByForm } from "./forms.ts";
import { registerValues } from "./known.ts";
import { decodeText } from "./text-files.ts";

const ENV_FILE = /^(\.env([._-].+)?|.+\.env|\.envrc|\.flaskenv|\.dev\.vars(\..+)?)$/i;
const OTHER_SOURCE =
  /^(\.npmrc|\.yarnrc\.yml|\.pypirc|\.netrc|\.git-credentials|\.?mcp\.json|id_(rsa|dsa|ecdsa|ed25519)|.+\.(pem|key))$/i;
/** Such a file is meant to be published, and its values stand for real ones. */
const EXAMPLE = /(^|[._-])(example|sample|template|dist|defaults?)([._-]|$)/i;
const SIZE_LIMIT = 1024 * 1024;
const VALUES_PER_FILE = 1_000;

/** Whether a project's file of this name is read for secrets. */
export function isSecretSource(name: string): boolean {
  return (ENV_FILE.test(name) || OTHER_SOURCE.test(name)) && !EXAMPLE.test(name);
}

/** The secrets in the text of the file at `path`. */
export function secretsInFile(path: string, saved: string): string[] {
  const name = basename(path);
  const text = saved.replace(/\r\n?/g, "\n");
  const byForm = findByForm(text).map(([start, end]) => text.slice(start, end));
  if (name.endsWith(".json")) return [...jsonFields(text).flatMap(([key, value]) => secretsIn(key, value)), ...byForm];
  if (!ENV_FILE.test(name)) return /^[\w+/=-]{16,}\s*$/.test(text) ? [text.trim()] : byForm;
  // A line without "=" becomes a part of the next name.
  const variables = [...Object.entries(parseEnv(text)), ...escapedVariables(text)].map(([key, value = ""]) => {
    const secrets = secretsIn(key.split(/\s/).at(-1) ?? "", value, true);
    return { value, secrets };
  });
  // A password that is also the name of the database or of the project is all over the project's ordinary text.
  const ordinary = new Set([
    ...path.split("/"),
    ...variables.flatMap(({ value, secrets }) => (secrets.length > 0 ? [] : value)),
  ]);
  const named = variables.flatMap(({ secrets }) => secrets);
  // By its form, only the first word of a passphrase is found.
  const others = byForm.filter((found) => !named.some((secret) => secret.startsWith(`${found} `)));
  return [...named, ...others].filter((secret) => !ordinary.has(secret));
}

/** Node's parser ends a value at an escaped quote, and keeps the backslashes that a shell or Docker Compose removes. */
function escapedVariables(text: string): (readonly [name: string, value: string])[] {
  const lines = text.matchAll(/^[ \t\ufeff]*(?:export )?(\w+)[ \t]*=[ \t]*(?:"((?:[^"\\\r\n]|\\.)*)"|([^\s"']\S*))/gm);
  return [...lines].flatMap(([, name = "", quoted, bare]) => {
    const written = quoted ?? bare ?? "";
    const value = written.replace(/\\(["$`\\!#&])/g, "$1");
    return value === written ? [] : [written, value].map((each) => [name, each] as const);
  });
}

/** It also reads a file with comments or mistakes. An option in a list of arguments names the argument after it. */
function jsonFields(text: string): (readonly [name: string, value: string])[] {
  const fields = text.matchAll(/"(?:([^"\\\n]+)"\s*:|(--[\w-]+)"\s*,)\s*(?=("(?:[^"\\\n]|\\.)*"))/g);
  return [...fields].flatMap(([, key, option, literal = ""]) => {
    try {
      return [[key ?? option ?? "", JSON.parse(literal) as string] as const];
    } catch {
      return [];
    }
  });
}

/** Reads each file only when it has changed, so it can be called often. */
export class SecretFileReader {
  readonly #stamps = new Map<string, string>();

  /** The secrets in those of the files that are new or changed. */
  read(files: Iterable<string>): string[] {
    return [...files].flatMap((file) => {
      try {
        const stats = statSync(file, { throwIfNoEntry: false });
        const stamp = `${stampOf(stats ?? null)}:${stats?.ctimeMs}`;
        if (!stats?.isFile() || stamp === this.#stamps.get(file)) return [];
        this.#stamps.set(file, stamp);
        return [...new Set(secretsInFile(file, readSmallFile(file)))].slice(0, VALUES_PER_FILE);
      } catch {
        // What this process cannot read, the commands that it starts cannot print.
        return [];
      }
    });
  }
}

/** A command can replace the file with a named pipe at any moment, and an ordinary read of that would never end. */
function readSmallFile(file: string): string {
  const descriptor = openSync(file, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const stats = fstatSync(descriptor);
    return (stats.isFile() && stats.size <= SIZE_LIMIT && decodeText(readFileSync(descriptor))?.text) || "";
  } finally {
    closeSync(descriptor);
  }
}

const machineFiles = new SecretFileReader();

/** For tiller's and pi's own files. pi rewrites them when it renews a login, so call this often. */
export function registerSecretFiles(files: readonly string[]): void {
  registerValues(machineFiles.read(files), "machine");
}
