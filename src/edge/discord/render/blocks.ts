/**
 * Finds the blocks of GitHub Flavored Markdown. Discord interprets the markup within a line itself, and a full parser
 * would take a fifth of the edge's bundle. HTML is plain text here, as in Discord, so a code fence after a tag counts.
 */

/** The content of a quote or a list item is Markdown again, without the markers and the indentation. */
export interface Container {
  readonly raw: string;
  readonly content: string;
}

type Parsed =
  | { readonly type: "text" | "space" | "rule" }
  | { readonly type: "heading"; readonly depth: number; readonly text: string }
  | { readonly type: "code"; readonly info: string; readonly text: string }
  | { readonly type: "table"; readonly header: readonly string[]; readonly rows: readonly (readonly string[])[] }
  | { readonly type: "quote"; readonly content: string }
  | { readonly type: "list"; readonly items: readonly Container[] };

/** The `raw` texts of all blocks add up to the source. */
export type Block = Parsed & { readonly raw: string };

/** A block, and the index of the line after it. */
type Match = [block: Parsed, end: number];
type Lines = readonly string[];

const FENCE = /^( {0,3})(`{3,}(?=[^`]*$)|~{3,})(.*)$/s;
const HEADING = /^ {0,3}(#{1,6})([ \t].*)?$/s;
const UNDERLINE = /^ {0,3}(?:=+|-+)[ \t]*$/;
const RULE = /^ {0,3}([-_*])[ \t]*(?:\1[ \t]*){2,}$/;
const QUOTE = /^ {0,3}>[ \t]?/;
const ITEM = /^ {0,3}(?:[-*+]|\d{1,9}[.)])(?=[ \t]|$)/;
/** Only such an item interrupts a paragraph, so that a wrapped line may start with "1984." */
const FIRST_ITEM = /^ {0,3}(?:[-*+]|1[.)])[ \t]+\S/;
const INDENT = /^(?: {4}| {0,3}\t)/;
const BLOCK_TAG = /^ {0,3}<(?:\/?(?:details|summary|div|p|pre|table|h\d)\b|!--)/i;
const NESTED_MARKERS = /^(?:[ \t>]|(?:[-*+]|\d+[.)])[ \t])*/;

/** Takes text whose lines end in "\n". */
export function readBlocks(source: string): Block[] {
  const lines = source.split("\n");
  const blocks: Block[] = [];
  let at = endOfRun(lines, 0, isBlank);
  const leading = lines.slice(0, at).join("\n") + (at > 0 && at < lines.length ? "\n" : "");
  if (leading) blocks.push({ type: "space", raw: leading });
  while (at < lines.length) {
    const [block, end] = readBlock(lines, at);
    const raw = lines.slice(at, end).join("\n");
    at = endOfRun(lines, end, isBlank);
    const gap = ["", ...lines.slice(end, at)].join("\n") + (at < lines.length ? "\n" : "");
    if (gap.length > 1) blocks.push({ ...block, raw }, { type: "space", raw: gap });
    else blocks.push({ ...block, raw: raw + gap });
  }
  return blocks;
}

function readBlock(lines: Lines, at: number): Match {
  const line = lines[at] ?? "";
  if (INDENT.test(line)) return readIndentedCode(lines, at);
  if (FENCE.test(line)) return readFencedCode(lines, at);
  const [, hashes, title = ""] = HEADING.exec(line) ?? [];
  if (hashes) {
    const text = title.trimEnd().replace(/[ \t]#+$/, "");
    return [{ type: "heading", depth: hashes.length, text: text.trim() }, at + 1];
  }
  if (RULE.test(line)) return [{ type: "rule" }, at + 1];
  if (QUOTE.test(line)) {
    const [content, end] = readContent(lines, at, line.replace(QUOTE, ""), (next) =>
      QUOTE.test(next) ? next.replace(QUOTE, "") : undefined,
    );
    return [{ type: "quote", content }, end];
  }
  if (ITEM.test(line)) return readList(lines, at);
  return startsTable(lines, at) ? readTable(lines, at) : readParagraph(lines, at);
}

function readIndentedCode(lines: Lines, at: number): Match {
  const end = withoutBlankEnd(
    lines,
    endOfRun(lines, at, (line) => INDENT.test(line) || isBlank(line)),
  );
  const code = lines.slice(at, end).map((line) => line.replace(/^(?: {0,3}\t| {1,4})/, ""));
  return [{ type: "code", info: "", text: code.join("\n") }, end];
}

/** Code whose fence is never closed goes on to the end of the text. */
function readFencedCode(lines: Lines, at: number): Match {
  const [, indent = "", fence = "", info = ""] = FENCE.exec(lines[at] ?? "") ?? [];
  const closing = endOfRun(lines, at + 1, (line) => !closes(fence, line));
  const isCutOff = closing === lines.length && lines.at(-1) === "";
  const indentation = new RegExp(`^ {0,${indent.length}}`);
  const code = lines.slice(at + 1, isCutOff ? -1 : closing).map((line) => line.replace(indentation, ""));
  // A blank last line needs its own line end to be visible in the text.
  const text = code.join("\n") + (code.at(-1) === "" ? "\n" : "");
  return [{ type: "code", info: info.trim(), text }, Math.min(closing + 1, lines.length)];
}

function closes(fence: string, line: string): boolean {
  return /^ {0,3}(`+|~+)[ \t]*$/.exec(line)?.[1]?.startsWith(fence) ?? false;
}

function readList(lines: Lines, start: number): Match {
  const bulletAt = (index: number): string | undefined => ITEM.exec(lines[index] ?? "")?.[0].at(-1);
  const items: Container[] = [];
  for (let at = start; ;) {
    const [content, end] = readItem(lines, at);
    const next = endOfRun(lines, end, isBlank);
    const isLast = bulletAt(next) !== bulletAt(start) || RULE.test(lines[next] ?? "");
    items.push({ raw: isLast ? lines.slice(at, end).join("\n") : `${lines.slice(at, next).join("\n")}\n`, content });
    if (isLast) return [{ type: "list", items }, end];
    at = next;
  }
}

function readItem(lines: Lines, at: number): [content: string, end: number] {
  const line = lines[at] ?? "";
  const marker = ITEM.exec(line)?.[0] ?? "";
  const first = expandIndent(" ".repeat(marker.length) + line.slice(marker.length));
  if (isBlank(first) && isBlank(lines[at + 1] ?? "")) return ["", at + 1];
  // Text that is more than four columns from the marker is indented code.
  const column = first.search(/[^ ]/);
  const indent = column < 0 || column > marker.length + 4 ? marker.length + 1 : column;
  return readContent(lines, at, first.slice(indent), (next) => {
    const expanded = expandIndent(next);
    return isBlank(expanded.slice(0, indent)) ? expanded.slice(indent) : undefined;
  });
}

/**
 * Reads a quote or a list item. `unwrap` removes a line's marker or indentation, and returns undefined if it has none.
 * Such a line still belongs to the container if it continues a paragraph.
 */
function readContent(
  lines: Lines,
  at: number,
  first: string,
  unwrap: (line: string) => string | undefined,
): [content: string, end: number] {
  const content: string[] = [];
  let fence: string | undefined;
  let isParagraph = false;
  for (let line: string | undefined = first; line !== undefined;) {
    content.push(line);
    const innermost: string = line.replace(NESTED_MARKERS, "");
    const isCode: boolean = fence !== undefined || (!isParagraph && INDENT.test(line.replace(/^[ >]*> ?/, "")));
    isParagraph = !isCode && !interrupts(innermost) && !RULE.test(line) && !/^=+$/.test(innermost);
    if (!fence) fence = FENCE.exec(innermost)?.[2];
    else if (closes(fence, innermost)) fence = undefined;

    const next = lines[at + content.length];
    if (next === undefined) break;
    line = unwrap(next) ?? (isParagraph && !interrupts(next) && !ITEM.test(next) ? next : undefined);
  }
  const end = withoutBlankEnd(lines, at + content.length);
  return [content.slice(0, end - at).join("\n"), end];
}

function startsTable(lines: Lines, at: number): boolean {
  const line = lines[at + 1] ?? "";
  if (!/^[ |:-]+$/.test(line) || !/[|:]/.test(line) || INDENT.test(line)) return false;
  const cells = cellsOf(line);
  return cells.every((cell) => /^:?-+:?$/.test(cell)) && cells.length === cellsOf(lines[at] ?? "").length;
}

/** Every row gets as many cells as the header has. */
function readTable(lines: Lines, at: number): Match {
  const header = cellsOf(lines[at] ?? "");
  const end = endOfRun(lines, at + 2, (line) => !interrupts(line) && !ITEM.test(line) && !INDENT.test(line));
  const rows = lines
    .slice(at + 2, end)
    .map(cellsOf)
    .map((cells) => header.map((_, column) => cells[column] ?? ""));
  return [{ type: "table", header, rows }, end];
}

function cellsOf(line: string): string[] {
  const cells = [""];
  for (const [part] of line
    .trim()
    .replace(/^\|/, "")
    .matchAll(/\\.?|\||[^\\|]+/gs)) {
    cells.push(part === "|" ? "" : `${cells.pop()}${part === "\\|" ? "|" : part}`);
  }
  if (cells.length > 1 && cells.at(-1) === "") cells.pop();
  return cells.map((cell) => cell.trim());
}

/** A paragraph that is underlined with `=` or `-` is a heading. */
function readParagraph(lines: Lines, at: number): Match {
  const end = endOfRun(
    lines,
    at + 1,
    (line, index) => !UNDERLINE.test(line) && !interrupts(line) && !FIRST_ITEM.test(line) && !startsTable(lines, index),
  );
  const underline = lines[end] ?? "";
  if (!UNDERLINE.test(underline) || BLOCK_TAG.test(lines[at] ?? "")) return [{ type: "text" }, end];
  const title = lines.slice(at, end).map((line) => line.trimStart());
  return [{ type: "heading", depth: underline.includes("=") ? 1 : 2, text: title.join("\n").trimEnd() }, end + 1];
}

/** Whether the line ends a paragraph or a table that comes before it. */
function interrupts(line: string): boolean {
  return isBlank(line) || [FENCE, HEADING, RULE, QUOTE, BLOCK_TAG].some((start) => start.test(line));
}

function isBlank(line: string): boolean {
  return /^[ \t]*$/.test(line);
}

/** Replaces leading tabs, which stop at every fourth column, with spaces. */
function expandIndent(line: string): string {
  return line.replace(/^[ \t]+/, (indent) =>
    indent.split("\t").reduce((spaces, next) => spaces + " ".repeat(4 - (spaces.length % 4)) + next),
  );
}

function endOfRun(lines: Lines, start: number, belongs: (line: string, index: number) => boolean): number {
  let end = start;
  while (end < lines.length && belongs(lines[end] ?? "", end)) end++;
  return end;
}

function withoutBlankEnd(lines: Lines, end: number): number {
  while (end > 0 && isBlank(lines[end - 1] ?? "")) end--;
  return end;
}
