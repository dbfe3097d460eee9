/** Joins the statuses and widgets of all extensions into the one line that a thread has for them. */
import type { Theme } from "@earendil-works/pi-coding-agent";
import { toOneLine } from "../session/one-line.ts";
import { createTui } from "./headless-tui.ts";
import { type Component, drawAsText, plainLines, plainText } from "./terminal-text.ts";

/** A widget with an animation asks to be drawn many times a second. */
const REDRAW_MS = 1_000;

export type WidgetContent = string[] | ((tui: ReturnType<typeof createTui>, theme: Theme) => Component) | undefined;

export class StatusLine {
  readonly #onChange: (text: string) => void;
  readonly #parts = new Map<string, string | Component>();
  #redrawTimer: NodeJS.Timeout | null = null;
  #text = "";

  constructor(onChange: (text: string) => void) {
    this.#onChange = onChange;
  }

  setText(key: string, text: string | undefined): void {
    this.#set(key, text ? plainText(text) : undefined);
  }

  setWidget(key: string, content: WidgetContent, theme: Theme): void {
    if (typeof content !== "function") return this.setText(key, content && plainLines(content).join(" "));
    // The old widget ends first, because an extension may keep state that both use.
    this.#dispose(key);
    const tui = createTui(() => (this.#redrawTimer ??= setTimeout(() => this.#redraw(), REDRAW_MS)));
    this.#set(key, content(tui, theme));
  }

  clear(): void {
    for (const key of this.#parts.keys()) this.#dispose(key);
    this.#parts.clear();
    this.#redraw();
  }

  #set(key: string, part: string | Component | undefined): void {
    this.#dispose(key);
    if (part) this.#parts.set(key, part);
    else this.#parts.delete(key);
    this.#redraw();
  }

  #dispose(key: string): void {
    const part = this.#parts.get(key);
    if (typeof part !== "object") return;
    this.#parts.set(key, "");
    part.dispose?.();
  }

  #redraw(): void {
    if (this.#redrawTimer) clearTimeout(this.#redrawTimer);
    this.#redrawTimer = null;
    const texts = [...this.#parts.values()].map((part) => (typeof part === "string" ? part : drawAsText(() => part)));
    const text = toOneLine(texts.filter(Boolean).join(" · "));
    if (text !== this.#text) this.#onChange((this.#text = text));
  }
}
