/** `settings.json` in the home: JSON that may have comments and trailing commas. */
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
import { writeFileAtomic } from "../host/home.ts";
import { SetupError } from "../protocol/settings.ts";
import { describeError } from "../protocol/text.ts";

const LENIENT = { allowTrailingComma: true, allowEmptyContent: true };

/** Every value is given as the text that it would be in the environment. */
export type Values = Readonly<Record<string, string>>;

export interface FileSettings {
  readonly values: Values;
  readonly projects: readonly Values[];
}

export interface KnownKeys {
  readonly settings: readonly string[];
  readonly project: readonly string[];
}

function textOf(file: string): string {
  try {
    return existsSync(file) ? new TextDecoder().decode(readFileSync(file)) : "";
  } catch (error) {
    throw new SetupError(
      `${file} cannot be read (${describeError(error)}): mend its permissions, or set another TILLER_HOME.`,
    );
  }
}

export function readSettingsFile(file: string, known: KnownKeys): FileSettings {
  const text = textOf(file);
  // No refusal quotes the file: it holds the token.
  const refuse = (offset: number, fault: string): never => {
    throw new SetupError(`${file}, line ${text.slice(0, offset).split(/\r\n?|\n/).length}: ${fault}.`);
  };
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, LENIENT);
  const [error] = errors;
  if (error)
    refuse(
      error.offset,
      `this is not JSON (${printParseErrorCode(error.error)}). Use straight double quotes, commas between entries, and UTF-8`,
    );

  const entriesOf = (node: Node, keys: readonly string[]): Map<string, Node> => {
    if (node.type !== "object") refuse(node.offset, 'this must be an object, such as { "KEY": "value" }');
    const entries = new Map<string, Node>();
    for (const { offset, children: [name, value] = [] } of node.children ?? []) {
      const given = String(name?.value);
      const key = keys.find((each) => bare(each) === bare(given)) ?? refuse(offset, unknownKey(given, keys));
      if (entries.has(key)) refuse(offset, `${key} is there twice. Remove one`);
      if (value) entries.set(key, value);
    }
    return entries;
  };
  const valueOf = (key: string, node: Node): string => {
    if (node.type === "array") return (node.children ?? []).map((child) => valueOf(key, child)).join(",");
    if (node.type === "object") refuse(node.offset, `${key} takes a value, not an object`);
    if (node.type !== "number") return String(node.value ?? "");
    const digits = text.slice(node.offset, node.offset + node.length);
    if (looksRounded(digits))
      refuse(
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

/** Keeps the user's comments and layout. */
export function saveSettings(file: string, changes: Readonly<Record<string, unknown>>): void {
  const edit = (text: string, [key, value]: [string, unknown]): string => withValue(text, [spelling(text, key)], value);
  write(file, Object.entries(changes).reduce(edit, objectIn(file)));
}

/** Adds to a list, which may have been written as its one entry. */
export function appendSetting(file: string, key: string, entry: unknown): void {
  const text = objectIn(file);
  const name = spelling(text, key);
  const listed = (parse(text, [], LENIENT) as Record<string, unknown>)[name];
  const whole = listed ? [listed, entry] : [entry];
  write(file, Array.isArray(listed) ? withValue(text, [name, -1], entry) : withValue(text, [name], whole));
}

/** A file may hold nothing but comments. */
function objectIn(file: string): string {
  const text = textOf(file).trim();
  return parseTree(text, [], LENIENT) ? text : `${text}\n{}`.trim();
}

function spelling(text: string, key: string): string {
  const names = parseTree(text, [], LENIENT)?.children?.map(({ children }) => String(children?.[0]?.value));
  return names?.find((name) => bare(name) === bare(key)) ?? key;
}

function withValue(text: string, path: JSONPath, value: unknown): string {
  return applyEdits(text, modify(text, path, value, { formattingOptions: { insertSpaces: true, tabSize: 2 } }));
}

/** The file may be a link into someone's dotfiles. */
function write(file: string, text: string): void {
  writeFileAtomic(existsSync(file) ? realpathSync(file) : file, `${text}\n`);
}

function bare(key: string): string {
  return key.toLowerCase().replace(/[\s_-]/g, "");
}

function unknownKey(given: string, keys: readonly string[]): string {
  // A token that was pasted in the place of a key must not be printed.
  const name = given.length > 40 ? "this key" : JSON.stringify(given);
  return `${name} is not a setting. Use one of ${keys.filter((key) => key !== "$schema").join(", ")}`;
}

/** A long id is read from its own digits, unless they are just what a program would leave after rounding it. */
function looksRounded(digits: string): boolean {
  const number = Number(digits);
  if (Math.abs(number) <= Number.MAX_SAFE_INTEGER) return false;
  return !/^\d+$/.test(digits) || String(number) === digits || BigInt(number) === BigInt(digits);
}
