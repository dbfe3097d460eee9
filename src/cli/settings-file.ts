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
import { findVariableProblem } from "../host/project-env.ts";
import { appendChild, removeChild, replaceNode } from "./json-edits.ts";

const PARSE_OPTIONS = { allowTrailingComma: true, allowEmptyContent: true };

/** Each value is converted to the string that it would be as an environment variable. A list has a line for each item. */
type Values = Readonly<Record<string, string>>;

interface FileSettings {
  readonly values: Values;
  readonly projects: readonly Readonly<Record<string, string | Values>>[];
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

export function readSettingsFile(file: string, known: KnownKeys, text: string = readText(file)): FileSettings {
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

  const variablesOf = (node: Node): Values => {
    if (node.type === "null") return {};
    if (node.type !== "object") fail(node.offset, 'env must be an object, such as { "NODE_ENV": "test" }');
    const variables = new Map<string, string>();
    for (const { offset, children: [key, value] = [] } of node.children ?? []) {
      if (!value || value.type === "null") continue;
      const name = String(key?.value).trim();
      // A number keeps its digits as they are written, as in the version 1.10.
      const written =
        value.type === "string" ? String(value.value) : text.slice(value.offset, value.offset + value.length);
      const problem = findVariableProblem(name, written);
      if (problem !== null) fail(offset, `in env, ${problem}`);
      if (value.children) fail(offset, `${name} takes text in quotes, not a list or an object`);
      if (variables.has(name)) fail(offset, `${name} is there twice. Remove one`);
      variables.set(name, written);
    }
    return Object.fromEntries(variables);
  };
  const projectOf = (node: Node): FileSettings["projects"][number] => {
    if (node.type === "string") return { path: String(node.value) };
    const keys = entriesOf(node, known.project);
    const env = keys.get("env");
    keys.delete("env");
    return { ...valuesOf(keys), ...(env && { env: variablesOf(env) }) };
  };

  const entries = root ? entriesOf(root, [...known.settings, "projects", "$schema"]) : new Map<string, Node>();
  const listed = entries.get("projects");
  entries.delete("projects");
  return { values: valuesOf(entries), projects: itemsOf(listed).map(projectOf) };
}

/** The user may have written a list of one entry as just that entry. */
function itemsOf(list: Node | undefined): Node[] {
  if (!list || list.type === "null") return [];
  return list.type === "array" ? (list.children ?? []) : [list];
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

/** A key of a project's entry, or a variable of its `env`. An undefined value removes it. */
export interface EntryChange {
  readonly key: string;
  readonly variable?: string;
  readonly value: unknown;
}

/**
 * Changes the entry at that index of `projects`, or else adds an entry with these keys and changes that. The rest of the
 * file stays as it is. Call `readSettingsFile` first, because a file that is not valid cannot be edited. If
 * `validate` throws for the new text, nothing is written.
 */
export function saveProjectEntry(
  file: string,
  entry: number | Readonly<Record<string, unknown>>,
  changes: readonly EntryChange[],
  validate?: (text: string) => unknown,
): void {
  const mark = existsSync(file) && readFileSync(file, "utf8").startsWith("\ufeff") ? "\ufeff" : "";
  let text = readText(file);
  if (!parseTree(text, [], PARSE_OPTIONS)) text = `${readObjectText(file).slice(0, -2)}{\n  "projects": []\n}\n`;
  if (typeof entry !== "number") text = withNewEntry(text, toJson(entry));
  for (const change of changes) text = withChange(text, typeof entry === "number" ? entry : -1, change);
  validate?.(text);
  writeExactly(file, mark + text);
}

function withNewEntry(text: string, json: string): string {
  const root = rootOf(text);
  const listed = propertyOf(root, "projects")?.children?.[1];
  if (!listed) return appendChild(text, root, `"projects": [${json}]`);
  if (listed.type === "array") return appendChild(text, listed, json);
  const others = itemsOf(listed).map(({ offset, length }) => text.slice(offset, offset + length));
  return replaceNode(text, listed, `[${[...others, json].join(", ")}]`);
}

function withChange(text: string, index: number, change: EntryChange): string {
  const { key, variable, value } = change;
  const entry = itemsOf(propertyOf(rootOf(text), "projects")?.children?.[1]).at(index);
  if (!entry || (entry.type === "string" && value === undefined)) return text;
  if (entry.type === "string")
    return withChange(replaceNode(text, entry, toJson({ path: entry.value })), index, change);
  const property = propertyOf(entry, key);
  const set = (parent: Node, old: Node | undefined, name: string, next: unknown): string => {
    if (next === undefined) return old ? removeChild(text, old) : text;
    const node = old?.children?.[1];
    return node ? replaceNode(text, node, toJson(next)) : appendChild(text, parent, `${toJson(name)}: ${toJson(next)}`);
  };
  if (variable === undefined) return set(entry, property, key, value);
  const env = property?.children?.[1];
  if (env?.type !== "object") return value === undefined ? text : set(entry, property, key, { [variable]: value });
  const old = env.children?.findLast(({ children }) => String(children?.[0]?.value).trim() === variable);
  return set(env, old, variable, value);
}

function rootOf(text: string): Node {
  return parseTree(text, [], PARSE_OPTIONS) as Node;
}

function propertyOf(object: Node, key: string): Node | undefined {
  return object.children?.find(({ children }) => normalizeKey(String(children?.[0]?.value)) === normalizeKey(key));
}

/** JSON on one line, with a space after each comma and colon. */
function toJson(value: unknown): string {
  return JSON.stringify(value, null, 1)
    .replace(/(?<=\[)\n *|\n *(?=\])/g, "")
    .replace(/\n */g, " ");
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

function write(file: string, text: string): void {
  writeExactly(file, `${text}\n`);
}

/** Writes to the target of a symbolic link, because the file may be a link into the user's dotfiles. */
function writeExactly(file: string, text: string): void {
  try {
    writeFileAtomic(existsSync(file) ? realpathSync(file) : file, text);
  } catch (error) {
    throw new SetupError(
      `${file} cannot be written (${describeError(error)}): fix its permissions, or free some space.`,
    );
  }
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
