/** The secret values that this process has been told of, and where they occur in a text. */
import { secretsIn } from "./definition.ts";
import type { Span } from "./spans.ts";
import { looksRandom } from "./values.ts";

/** A shorter value would be found in too much ordinary text. It is still hidden where it follows its name. */
const MIN_LENGTH = 6;
/** A secret that was cut or wrapped is recognised by a piece of this length. */
const PIECE_LENGTH = 12;
/** A shorter start of a long secret gives little away, and is often ordinary text. */
const MIN_START_LENGTH = 8;
/** Commands can write any number of env files, so only this many of the latest values from projects are kept. */
const PROJECT_VALUES_KEPT = 10_000;
const TABLE_BITS = 20;
const TOKEN_CHARACTER = /[\w+/-]/;

interface Pattern {
  readonly text: string;
  /** A `word` counts only between other characters than letters and digits. A `piece` stands for the token around it. */
  readonly kind: "whole" | "word" | "piece";
}

interface Index {
  /** It has a 1 at the hash of each pattern's first characters, so that one pass over a text finds all patterns. */
  readonly table: Uint8Array;
  readonly byStart: Map<string, Pattern[]>;
}

const machineValues = new Set<string>();
const projectValues = new Set<string>();
let index: Index = emptyIndex();

/** Registers the secrets among named values, such as the environment's. */
export function registerSecrets(entries: Iterable<readonly [name: string, value: string | undefined]>): void {
  registerValues(
    [...entries].flatMap(([name, value]) => (value ? secretsIn(name, value) : [])),
    "machine",
  );
}

/** A value stays known after its file has changed, because pi and earlier output may still have it. */
export function registerValues(values: readonly string[], owner: "machine" | "project"): void {
  const known = owner === "machine" ? machineValues : projectValues;
  for (const value of values) {
    if (known.has(value)) continue;
    known.add(value);
    addToIndex(value);
  }
  if (projectValues.size <= PROJECT_VALUES_KEPT) return;
  for (const value of [...projectValues].slice(0, -PROJECT_VALUES_KEPT / 2)) projectValues.delete(value);
  index = emptyIndex();
  for (const value of [...machineValues, ...projectValues]) addToIndex(value);
}

function emptyIndex(): Index {
  return { table: new Uint8Array(2 ** TABLE_BITS), byStart: new Map() };
}

/** Each character is shifted out of the table's bits before `MIN_LENGTH` more have come, so the hash can roll. */
function nextHash(hash: number, code: number): number {
  return ((hash << 4) ^ code) & (2 ** TABLE_BITS - 1);
}

function addToIndex(value: string): void {
  for (const pattern of patternsOf(value)) {
    const start = pattern.text.slice(0, MIN_LENGTH);
    const others = index.byStart.get(start) ?? [];
    if (others.some(({ text, kind }) => text === pattern.text && kind === pattern.kind)) continue;
    index.byStart.set(start, [...others, pattern]);
    index.table[start.split("").reduce((hash, each) => nextHash(hash, each.charCodeAt(0)), 0)] = 1;
  }
}

function patternsOf(value: string): Pattern[] {
  if (value.length < 12 && /^([A-Za-z][a-z]*|\d+)$/.test(value))
    return value.length >= 8 ? [{ text: value, kind: "word" }] : [];
  const encoded = value.length >= 12 ? base64Forms(value) : [];
  const lines = value.split(/\r?\n/).filter((line) => /^\S{12,}$/.test(line));
  const wholes = [...writtenForms(value), ...lines, ...encoded].filter(({ length }) => length >= MIN_LENGTH);
  // A line of a private key shares pieces with certificates and public keys, and a web token with all others.
  const isShared = /^([A-Za-z\d+/]{64}|[A-Za-z\d+/]{70}|eyJ.*)$/.test(value) && !/^[\da-f]+$/.test(value);
  const pieces = looksRandom(value) && !isShared ? [value, ...encoded].flatMap(piecesOf) : [];
  return [
    ...wholes.map((text): Pattern => ({ text, kind: "whole" })),
    ...pieces.map((text): Pattern => ({ text, kind: "piece" })),
  ];
}

/** The value as it is, on one line, and as JSON, a URL and HTML write it. */
function writtenForms(value: string): string[] {
  const escaped = JSON.stringify(value).slice(1, -1);
  const entities: Readonly<Record<string, string>> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };
  return [
    ...[value, escaped].flatMap((each) => [each, each.replace(/\s+/g, " ")]),
    encodeURIComponent(value.toWellFormed()),
    decodePercents(value),
    value.replace(/[&<>"]/g, (character) => entities[character] ?? character),
  ];
}

function decodePercents(value: string): string {
  try {
    return decodeURIComponent(value);
  } catch {
    return value;
  }
}

/** base64 encodes three bytes at a time, so the value has three encodings, by where it starts in the encoded text. */
function base64Forms(value: string): string[] {
  return [0, 1, 2].map((shift) => {
    const bytes = Buffer.from(" ".repeat(shift) + value);
    return bytes.toString("base64").slice(Math.ceil((shift * 4) / 3), Math.floor((bytes.length * 4) / 3));
  });
}

/**
 * The pieces lie side by side. If one started at every character, whoever knew a part of a secret could guess the rest
 * one character at a time, by watching what is hidden. A piece such as `sk-ant-api03` is public, and is left out.
 */
function piecesOf(value: string): string[] {
  const count = value.length < 20 ? 0 : Math.floor(value.length / PIECE_LENGTH);
  const pieces = Array.from({ length: count }, (_, at) => value.slice(at * PIECE_LENGTH, (at + 1) * PIECE_LENGTH));
  const hasWord = (piece: string): boolean =>
    /[a-z]{6}/.test(piece.replace(/[a-f]{6}(?=.*\d)/, "")) && !(/\d/.test(piece) && /[A-Z].*[A-Z]/.test(piece));
  return [...pieces, ...(count > 0 ? [value.slice(-PIECE_LENGTH)] : [])].filter(
    (piece) => /[A-Za-z\d]{6}/.test(piece) && !hasWord(piece) && !/(.)\1{4}|012345|123456|ABCDEF/.test(piece),
  );
}

export function findKnown(text: string): Span[] {
  const { table, byStart } = index;
  const spans: Span[] = [];
  const pieces: number[] = [];
  for (let end = 0, hash = 0; end < text.length; end++) {
    hash = nextHash(hash, text.charCodeAt(end));
    if (table[hash] === 0 || end + 1 < MIN_LENGTH) continue;
    const start = end + 1 - MIN_LENGTH;
    for (const { text: pattern, kind } of byStart.get(text.slice(start, end + 1)) ?? []) {
      if (!text.startsWith(pattern, start)) continue;
      const after = start + pattern.length;
      if (kind === "piece") pieces.push(start);
      else if (kind === "whole" || !/[A-Za-z\d]/.test((text[start - 1] ?? "") + (text[after] ?? "")))
        spans.push([start, after]);
    }
  }
  return [...spans, ...tokensAround(text, pieces, spans)];
}

/** The tokens that contain those of the pieces which are not part of a whole secret. Both lists are in order. */
function tokensAround(text: string, pieces: readonly number[], wholes: readonly Span[]): Span[] {
  const tokens: Span[] = [];
  let [next, coveredTo] = [0, 0];
  for (const piece of pieces) {
    for (let whole = wholes[next]; whole && whole[0] <= piece; whole = wholes[++next])
      coveredTo = Math.max(coveredTo, whole[1]);
    if (piece + PIECE_LENGTH <= coveredTo) continue;
    let [start, end] = [piece, piece + PIECE_LENGTH];
    while (start > piece - 2 * PIECE_LENGTH && TOKEN_CHARACTER.test(text[start - 1] ?? "")) start--;
    // The letter of an escape such as \n stays, so that a line of the log is still JSON.
    if (text[start - 1] === "\\" && start < piece) start++;
    while (end < piece + 3 * PIECE_LENGTH && TOKEN_CHARACTER.test(text[end] ?? "")) end++;
    tokens.push([start, end]);
  }
  return tokens;
}

/** The end of a text that is still being written, if it is the start of a known secret. */
export function findUnfinishedKnown(text: string): Span[] {
  for (let start = Math.max(0, text.length - 4_000); start + MIN_LENGTH <= text.length; start++) {
    const rest = text.slice(start);
    const isStartOf = ({ text: pattern, kind }: Pattern): boolean =>
      kind === "whole" && rest.length >= Math.min(MIN_START_LENGTH, pattern.length / 2) && pattern.startsWith(rest);
    if (index.byStart.get(rest.slice(0, MIN_LENGTH))?.some(isStartOf)) return [[start, text.length]];
  }
  return [];
}
