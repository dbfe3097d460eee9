/** Reads the lines of an extension's screen, and decides what a person can do there from a menu. */
import { toOneLine } from "../session/one-line.ts";
import { plainLines } from "./terminal-text.ts";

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

export type ScreenAction =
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
