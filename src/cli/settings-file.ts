/** Reads and edits `settings.json` in the home. It is JSON that may have comments and trailing commas. */
import { existsSync, readFileSync, realpathSync } from "node:fs";
import {
  applyEdits,
  type JSONPath,
  modify,
  type Node,
  parse,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import { SetupError } from "../protocol/settings.ts";
import { describeError } from "../protocol/text.ts";
import { writeFileAtomic } from "../host/atomic-file.ts";

const PARSE_OPTIONS = { allowTrailingComma: true, allowEmptyContent: true };

/** Each value is converted to the string that it would be as an environment variable. A list has a line for each item. */
export type Values = Readonly<Record<string, string>>;

interface FileSettings {
  readonly values: Values;
  readonly projects: readonly Values[];
}

interface KnownKeys {
  readonly settings: readonly string[];
  readonly project: readonly string[];
}

function readText(file: string): string {
  try {
    return existsSync(file) ? new TextDecoder().decode(readFileSync(file)) : "";
  } catch (error) {
    throw new SetupError(
      `${file} cannot be read (${describeError(error)}): fix its permissions, or set another TILLER_HOME.`,
    );
  }
}

export function readSettingsFile(file: string, known: KnownKeys): FileSettings {
  const text = readText(file);
  // Error messages give a line number and never quote the file, because it contains the bot token.
  const fail = (offset: number, problem: string): never => {
    throw new SetupError(`${file}, line ${text.slice(0, offset).split(/\r\n?|\n/).length}: ${problem}.`);
  };
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, PARSE_OPTIONS);
  const [error] = errors;
  if (error)
    fail(
      error.offset,
      `this is not JSON (${printParseErrorCode(error.error)}). Use straight double quotes, commas between entries, and UTF-8`,
    );

  const entriesOf = (node: Node, keys: readonly string[]): Map<string, Node> => {
    if (node.type !== "object") fail(node.offset, 'this must be an object, such as { "KEY": "value" }');
    const entries = new Map<string, Node>();
    for (const { offset, children: [name, value] = [] } of node.children ?? []) {
      const given = String(name?.value);
      const key =
        keys.find((each) => normalizeKey(each) === normalizeKey(given)) ?? fail(offset, unknownKeyMessage(given, keys));
      if (entries.has(key)) fail(offset, `${key} is there twice. Remove one`);
      if (value) entries.set(key, value);
    }
    return entries;
  };
  const valueOf = (key: string, node: Node): string => {
    if (node.type === "array") return (node.children ?? []).map((child) => valueOf(key, child)).join("\n");
    if (node.type === "object") fail(node.offset, `${key} takes a value, not an object`);
    if (node.type !== "number") return String(node.value ?? "");
    const digits = text.slice(node.offset, node.offset + node.length);
    if (looksRounded(digits))
      fail(
        node.offset,
        `${key} has an id that may have lost digits as a number. Copy it again from Discord, and put it in quotes`,
      );
    return Math.abs(Number(digits)) <= Number.MAX_SAFE_INTEGER ? String(Number(digits)) : digits;
  };
  const valuesOf = (entries: Map<string, Node>): Values =>
    Object.fromEntries([...entries].map(([key, node]) => [key, valueOf(key, node)]));

  const entries = root ? entriesOf(root, [...known.settings, "projects", "$schema"]) : new Map<string, Node>();
  const listed = entries.get("projects");
  entries.delete("projects");
  const projects =
    !listed || listed.type === "null" ? [] : listed.type === "array" ? (listed.children ?? []) : [listed];
  return {
    values: valuesOf(entries),
    projects: projects.map((node) =>
      node.type === "string" ? { path: String(node.value) } : valuesOf(entriesOf(node, known.project)),
    ),
  };
}

/** Sets top-level keys, and preserves the user's comments and formatting. */
export function saveSettings(file: string, changes: Readonly<Record<string, unknown>>): void {
  const edit = (text: string, [key, value]: [string, unknown]): string =>
    withValue(text, [keyAsWritten(text, key)], value);
  write(file, Object.entries(changes).reduce(edit, readObjectText(file)));
}

/** Appends to a list setting. The user may have written a list of one entry as just that entry. */
export function appendSetting(file: string, key: string, entry: unknown): void {
  const text = readObjectText(file);
  const name = keyAsWritten(text, key);
  const listed = (parse(text, [], PARSE_OPTIONS) as Record<string, unknown>)[name];
  const whole = listed ? [listed, entry] : [entry];
  write(file, Array.isArray(listed) ? withValue(text, [name, -1], entry) : withValue(text, [name], whole));
}

/** Returns the file's text, with an empty object added if the file is missing, empty or only comments. */
function readObjectText(file: string): string {
  const text = readText(file).trim();
  return parseTree(text, [], PARSE_OPTIONS) ? text : `${text}\n{}`.trim();
}

/** Returns `key` as the file spells it. Keys match regardless of case, spaces, dashes and underscores. */
function keyAsWritten(text: string, key: string): string {
  const names = parseTree(text, [], PARSE_OPTIONS)?.children?.map(({ children }) => String(children?.[0]?.value));
  return names?.find((name) => normalizeKey(name) === normalizeKey(key)) ?? key;
}

function withValue(text: string, path: JSONPath, value: unknown): string {
  return applyEdits(text, modify(text, path, value, { formattingOptions: { insertSpaces: true, tabSize: 2 } }));
}

/** Writes to the target of a symbolic link, because the file may be a link into the user's dotfiles. */
function write(file: string, text: string): void {
  writeFileAtomic(existsSync(file) ? realpathSync(file) : file, `${text}\n`);
}

function normalizeKey(key: string): string {
  return key.toLowerCase().replace(/[\s_-]/g, "");
}

function unknownKeyMessage(given: string, keys: readonly string[]): string {
  // A long key is not printed, because it may be a token that was pasted in the wrong place.
  const name = given.length > 40 ? "this key" : JSON.stringify(given);
  return `${name} is not a setting. Use one of ${keys.filter((key) => key !== "$schema").join(", ")}`;
}

/**
 * An id that is too large for a JavaScript number is read from its digits in the file. This detects digits that another
 * program may already have rounded, in which case the id cannot be trusted.
 */
function looksRounded(digits: string): boolean {
  const number = Number(digits);
  if (Math.abs(number) <= Number.MAX_SAFE_INTEGER) return false;
  return !/^\d+$/.test(digits) || String(number) === digits || BigInt(number) === BigInt(digits);
}
