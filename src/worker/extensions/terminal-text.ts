/**
 * Reads what an extension draws for pi's terminal: as plain text, and as a menu of what a person can do on that screen.
 */
import { stripVTControlCharacters } from "node:util";
import { toOneLine } from "../../protocol/text.ts";

/** A component of pi's terminal interface. */
export interface Component {
  render(width: number): readonly string[];
  handleInput?(data: string): void;
  invalidate?(): void;
  dispose?(): void;
}

/**
 * Components are drawn this wide so that they wrap no line. The reader's device wraps the text instead, and a secret
 * that was wrapped would no longer be recognised and hidden.
 */
export const COLUMNS = 2_400;

/** pi marks the cursor of a text field with these sequences. Images are sent in the same way. */
// oxlint-disable-next-line no-control-regex -- These are a terminal's escape sequences.
const APPLICATION_SEQUENCE = /\x1b_[^\x07\x1b]*(?:\x07|\x1b\\)/g;
const BOX_LINES = /[─━═╌┄]{3,}|[╭╮╰╯┌┐┘╔╗╚╝]/g;
const BOX_SIDES = /^ *[│┃║]|[│┃║]$/g;

/** Removes the colours that extensions add for a terminal. Extensions are untyped, so `text` may not be a string. */
export function plainText(text: unknown): string {
  return stripVTControlCharacters(String(text).replace(APPLICATION_SEQUENCE, "")).toWellFormed();
}

/** Removes colours, borders, padding and repeated empty lines. The lines keep their indentation relative to each other. */
export function plainLines(drawn: readonly string[]): string[] {
  const lines = drawn.map((line) => {
    const text = plainText(line).trimEnd().replace(BOX_SIDES, "").replace(BOX_LINES, "").trimEnd();
    return /^[ ├┤└┬┴─]*$/.test(text) ? "" : text.replace(/ {20,}/g, "  ");
  });
  const indent = lines.reduce((least, line) => (line ? Math.min(least, line.search(/\S/)) : least), Infinity);
  return lines
    .slice(0, lines.findLastIndex(Boolean) + 1)
    .filter((line, index) => line || lines[index - 1])
    .map((line) => line.slice(indent));
}

/** Returns undefined if `draw` gives no component or throws. pi's terminal also goes on after a renderer has failed. */
export function drawAsText(draw: () => Component | undefined): string | undefined {
  try {
    const component = draw();
    return component && plainLines(component.render(COLUMNS)).join("\n");
  } catch {
    return undefined;
  }
}

export interface ScreenState {
  readonly text: string;
  /** The items of the screen's list. It is empty if no list was recognised. */
  readonly items: readonly string[];
  /** The index of the item under the list's cursor. */
  readonly selected: number;
  readonly hasTextField: boolean;
  /** The screen shows little more than a spinner, so it waits for the extension and not for a person. */
  readonly isLoading: boolean;
}

type ScreenAction =
  | { readonly kind: "item"; readonly label: string; readonly index: number }
  | { readonly kind: "key"; readonly label: string; readonly data: string }
  | { readonly kind: "type" | "refresh"; readonly label: string };

/** What a terminal sends for each key, under pi's name for it. */
export const KEYS = {
  enter: "\r",
  escape: "\x1b",
  up: "\x1b[A",
  down: "\x1b[B",
  left: "\x1b[D",
  right: "\x1b[C",
  tab: "\t",
  space: " ",
  backspace: "\x7f",
  pageUp: "\x1b[5~",
  pageDown: "\x1b[6~",
} as const;

const LIST_CURSOR = /^ *[>→❯›▶▸►] +(?=\S)/;
const SCROLL_POSITION = /^\(\d+\/\d+\)$/;
const SPINNER = /[\u2801-\u28ff] ?/g;
const LOADER_LINES = 3;
/** The start of the sequences with which pi marks the cursor of a text field. */
const TEXT_CURSOR = "\x1b_pi:";
/** Ctrl with a letter sends that letter's character code less this. */
const CONTROL_OFFSET = 96;

export function keyNameOf(data: string): string {
  const [name] = Object.entries(KEYS).find(([, each]) => each === data) ?? [];
  if (name) return name;
  return data.length === 1 && data < " " ? `ctrl+${String.fromCharCode(data.charCodeAt(0) + CONTROL_OFFSET)}` : data;
}

export function readScreen(drawn: readonly string[]): ScreenState {
  // The prompt of a text field looks like a list's cursor, so it is removed.
  const isField = (line: string): boolean => line.includes(TEXT_CURSOR);
  const lines = plainLines(drawn.map((line) => (isField(line) ? line.replace("> ", "") : line)));
  const list = findList(lines);
  const text = lines.join("\n");
  const still = text.replace(SPINNER, "");
  const hasTextField = drawn.some(isField);
  const isSmall = list.items.length === 0 && !hasTextField && lines.filter(Boolean).length <= LOADER_LINES;
  return { text: still, ...list, hasTextField, isLoading: isSmall && still !== text };
}

/** A list is the line with a cursor, and the lines of the same paragraph whose text starts in the same column. */
function findList(lines: readonly string[]): Pick<ScreenState, "items" | "selected"> {
  const at = lines.findLastIndex((line) => LIST_CURSOR.test(line));
  const column = LIST_CURSOR.exec(lines[at] ?? "")?.[0].length;
  if (column === undefined) return { items: [], selected: 0 };
  const itemsAmong = (neighbours: readonly string[]): string[] => {
    const end = neighbours.findIndex((line) => line.search(/\S/) < column);
    return neighbours
      .slice(0, end < 0 ? undefined : end)
      .filter((line) => line.search(/\S/) === column && !SCROLL_POSITION.test(line.trim()));
  };
  const above = itemsAmong(lines.slice(0, at).reverse()).reverse();
  const all = [...above, ...lines.slice(at, at + 1), ...itemsAmong(lines.slice(at + 1))];
  return { items: all.map((line) => toOneLine(line.slice(column).replace(SPINNER, ""))), selected: above.length };
}

/** The list's items come first. Of the keys with Ctrl, only those that the screen mentions are offered. */
export function actionsOn({ items, text }: ScreenState): ScreenAction[] {
  const letters = [...text.toLowerCase().matchAll(/\bctrl[+-]([a-z])\b/g)].map(([, letter = ""]) => letter);
  const withControl = [...new Set(letters)].map((letter) => String.fromCharCode(letter.charCodeAt(0) - CONTROL_OFFSET));
  const keys = [...Object.values(KEYS).filter((data) => data !== KEYS.escape), ...withControl];
  return [
    ...items.map((label, index): ScreenAction => ({ kind: "item", label, index })),
    ...keys.map((data): ScreenAction => ({ kind: "key", label: `Press ${keyLabelOf(data)}`, data })),
    { kind: "type", label: "Type text" },
    { kind: "refresh", label: "Show the screen again" },
  ];
}

function keyLabelOf(data: string): string {
  return keyNameOf(data)
    .replace(/[A-Z]/, " $&")
    .replace(/\b[a-z]/g, (letter) => letter.toUpperCase());
}

/** Whether a decision about one state still holds for the other. A clock or a counter on the screen does not matter. */
export function isSameScreen(a: ScreenState, b: ScreenState): boolean {
  const withoutNumbers = ({ text }: ScreenState): string => toOneLine(text.replace(/\d+/g, ""));
  return a.selected === b.selected && withoutNumbers(a) === withoutNumbers(b);
}
