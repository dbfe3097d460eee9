/** What pi's terminal passes to an extension's component, for a process that has no terminal. */
import type { ExtensionUIContext, KeybindingsManager } from "@earendil-works/pi-coding-agent";
import { keyNameOf } from "./screen-menu.ts";
import { sdk } from "./sdk.ts";
import { COLUMNS } from "./terminal-text.ts";

export type ComponentFactory = Parameters<ExtensionUIContext["custom"]>[0];
type Tui = Parameters<ComponentFactory>[0];

const ROWS = 40;

export function createTui(requestRender: () => void): Tui {
  const ignore = (): void => {};
  const refuse = (cause: string) => (): never => {
    throw new Error(cause);
  };
  const tui = {
    mode: "regular",
    children: [],
    terminal: { columns: COLUMNS, rows: ROWS, write: ignore, setTitle: ignore, hideCursor: ignore, showCursor: ignore },
    requestRender,
    renderNow: requestRender,
    invalidate: requestRender,
    setFocus: ignore,
    hasOverlay: () => false,
    getShowHardwareCursor: () => false,
    addInputListener: () => ignore,
    removeInputListener: ignore,
    start: ignore,
    stop: refuse("it hands the terminal to another program"),
    showOverlay: refuse("it opens a window of its own"),
  };
  return tui as unknown as Tui;
}

function keysOf(action: string): string[] {
  return sdk
    .keyText(action as Parameters<typeof sdk.keyText>[0])
    .split("/")
    .filter(Boolean);
}

/** pi's default keys. The user's own do not apply, because a screen's menu sends the defaults. */
export const KEYBINDINGS = {
  getKeys: keysOf,
  matches: (data: string, action: string) => keysOf(action).includes(keyNameOf(data)),
} as unknown as KeybindingsManager;
