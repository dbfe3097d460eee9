/**
 * Runs a screen that an extension opens with `ui.custom`. Its text becomes a question, and each answer becomes the keys
 * that a person would press in pi's terminal, until the extension closes the screen.
 */
import { setTimeout as sleep } from "node:timers/promises";
import type { ExtensionUIContext, KeybindingsManager, Theme } from "@earendil-works/pi-coding-agent";
import { type Decision, type Question, TITLE_LIMIT } from "../../protocol/dialogs.ts";
import { sdk } from "../pi/sdk.ts";
import { type Ask, selectQuestion } from "../session/dialogs.ts";
import {
  actionsOn,
  COLUMNS,
  type Component,
  isSameScreen,
  keyNameOf,
  KEYS,
  readScreen,
  type ScreenState,
} from "./terminal-text.ts";

/** A screen gets this long to react to a key before it is read again. */
const SETTLE_MS = 100;
/** Escape may go back by only one level of a screen, so it is pressed up to this many times to close one. */
const ESCAPES_TO_CLOSE = 5;

interface ScreenHost {
  readonly extension: string;
  readonly theme: Theme;
  readonly ask: Ask;
  /** Closes the screen when it aborts. */
  readonly signal: AbortSignal;
  notify(text: string): void;
}

export class Screen {
  readonly #host: ScreenHost;
  /** It aborts when the extension has closed the screen. */
  readonly #finished = new AbortController();
  #result: unknown;
  #component: Component | null = null;
  #lastPosted = "";

  constructor(host: ScreenHost) {
    this.#host = host;
  }

  /** Resolves to the extension's result, or to undefined if it gave none. Rejects if the screen throws. */
  async run(factory: ComponentFactory): Promise<unknown> {
    const done = (result: unknown): void => {
      if (this.#isOpen) this.#result = result;
      this.#finished.abort();
    };
    const tui = createTui(() => {});
    const component = (this.#component = await factory(tui, this.#host.theme, KEYBINDINGS, done));
    try {
      if (this.#isOpen && "focused" in component) component.focused = true;
      await this.#converse();
      // Escape lets the extension give its own result for a cancelled screen, and stop any work behind it.
      for (let count = 0; count < ESCAPES_TO_CLOSE && this.#isOpen; count++) {
        this.#press(KEYS.escape);
        await this.#settle();
      }
      return this.#result;
    } finally {
      this.#finished.abort();
      component?.dispose?.();
    }
  }

  get #isOpen(): boolean {
    return !this.#finished.signal.aborted;
  }

  /** Returns when the screen has closed, or must be closed. */
  async #converse(): Promise<void> {
    let previous: ScreenState | null = null;
    for (await this.#settle(); this.#isOpen && !this.#host.signal.aborted; await this.#settle()) {
      const state = this.#read();
      if (state.isLoading || !this.#component?.handleInput) {
        if (!previous || previous.isLoading !== state.isLoading) this.#postWaiting(state);
      } else {
        // A field that is there from the start, beside a list, only filters that list.
        const wantsText = state.hasTextField && (previous ? !previous.hasTextField : state.items.length === 0);
        const isAnswered = await (wantsText ? this.#askForText(state, "submit") : this.#askForAction(state));
        if (!isAnswered) return;
      }
      previous = state;
    }
  }

  /** Returns false if the question was closed without an answer. */
  async #askForAction(state: ScreenState): Promise<boolean> {
    const actions = actionsOn(state);
    const labels = actions.map(({ label }) => label);
    const decision = await this.#ask(selectQuestion(this.#titleOf(state), labels));
    if (!decision) return false;
    const action = decision.button === "pick" ? actions[Number(decision.text)] : undefined;
    if (!action) return this.#cancel();
    if (action.kind === "type") return this.#askForText(state, "type");
    if (action.kind === "item" && this.#isStillShown(state)) this.#choose(state, action.index);
    if (action.kind === "key" && (action.data.startsWith(KEYS.escape) || this.#isStillShown(state)))
      this.#press(action.data);
    return true;
  }

  async #askForText(state: ScreenState, mode: "type" | "submit"): Promise<boolean> {
    const title = this.#titleOf(state);
    const decision = await this.#ask({ kind: "input", title, placeholder: "", prefill: "", isLong: true });
    if (!decision) return false;
    if (decision.button !== "write") return mode === "type" || this.#cancel();
    if (!this.#isStillShown(state)) return true;
    const text = decision.text.replace(/[^\n\P{Cc}]/gu, " ");
    // A field takes the text as one paste, so that a line break in it does not submit it.
    if (state.hasTextField) this.#press(`\x1b[200~${text}\x1b[201~`);
    else for (const character of text.replaceAll("\n", "")) this.#press(character);
    if (mode === "submit") this.#press(KEYS.enter);
    return true;
  }

  /** Returns false if Escape has no effect, so that Cancel closes such a screen too. */
  async #cancel(): Promise<boolean> {
    if (!this.#isOpen) return false;
    const before = this.#read();
    this.#press(KEYS.escape);
    await this.#settle();
    if (!this.#isOpen) return false;
    const after = this.#read();
    return before.hasTextField !== after.hasTextField || !isSameScreen(before, after);
  }

  /** Moves the cursor to an item. The list was only recognised by its looks, so Enter waits until the cursor is seen there. */
  #choose({ items, selected }: ScreenState, index: number): void {
    const isUnique = items.filter((item) => item === items[index]).length === 1;
    const isThere = (): boolean => {
      const now = this.#isOpen ? this.#read() : null;
      return now !== null && now.items[now.selected] === items[index];
    };
    for (let steps = Math.abs(index - selected); steps > 0 && !(isUnique && isThere()); steps--)
      this.#press(index > selected ? KEYS.down : KEYS.up);
    if (isThere()) this.#press(KEYS.enter);
  }

  /** An answer can come much later than its question, and must not confirm something that the person has not seen. */
  #isStillShown(state: ScreenState): boolean {
    if (!this.#isOpen) return false;
    if (isSameScreen(state, this.#read())) return true;
    this.#host.notify("The screen had changed, so nothing was pressed.");
    return false;
  }

  /** A screen that is too long for a question is posted before it. */
  #titleOf({ text }: ScreenState): string {
    const footer = `(A screen of the extension ${this.#host.extension}. For a real keyboard, use "tiller open".)`;
    const title = `${text}\n\n${footer}`.trimStart();
    if (title.length <= TITLE_LIMIT) return title;
    if (text !== this.#lastPosted) this.#host.notify((this.#lastPosted = text));
    return footer;
  }

  #postWaiting({ text, isLoading }: ScreenState): void {
    // The other lines of a loader are hints about keys.
    this.#host.notify(`${this.#host.extension}: ${isLoading ? text.split("\n", 1).join("") : text}`);
  }

  #ask(question: Question): Promise<Decision | null> {
    return this.#host.ask(question, { signals: [this.#host.signal, this.#finished.signal] });
  }

  #read(): ScreenState {
    return readScreen(this.#component?.render(COLUMNS) ?? []);
  }

  #press(data: string): void {
    if (this.#isOpen) this.#component?.handleInput?.(data);
  }

  #settle(): Promise<void> {
    return sleep(SETTLE_MS, undefined, { signal: this.#finished.signal }).catch(() => {});
  }
}

export type ComponentFactory = Parameters<ExtensionUIContext["custom"]>[0];
type Tui = Parameters<ComponentFactory>[0];

const ROWS = 40;

/** What pi's terminal passes to an extension's component, for a process that has no terminal. */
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
const KEYBINDINGS = {
  getKeys: keysOf,
  matches: (data: string, action: string) => keysOf(action).includes(keyNameOf(data)),
} as unknown as KeybindingsManager;
