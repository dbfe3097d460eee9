/**
 * pi's user interface for extensions, as far as a thread can show it. docs/reference/extensions.md lists what it cannot
 * show.
 */
import { basename, dirname, extname } from "node:path";
import type {
  AgentSession,
  Extension,
  ExtensionUIContext,
  ExtensionUIDialogOptions,
  Theme,
} from "@earendil-works/pi-coding-agent";
import { type Decision, OPTIONS_LIMIT, type Question } from "../../protocol/dialogs.ts";
import { describeError, toOneLine } from "../../protocol/text.ts";
import { type Ask, selectQuestion } from "../session/dialogs.ts";
import { type ComponentFactory, createTui, Screen } from "./screen.ts";
import { type Component, drawAsText, plainLines, plainText } from "./terminal-text.ts";

export interface UiOutput {
  readonly ask: Ask;
  readonly statusLine: StatusLine;
  /** Returns a signal that aborts at the next Stop or reload. */
  interruption(): AbortSignal;
  notify(text: string): void;
  warnOnce(cause: string): void;
}

export function createExtensionUi(session: AgentSession, output: UiOutput): ExtensionUIContext {
  // Until a UI is bound, the runner returns pi's default one. Its no-op methods fill in whatever is missing below.
  const defaults = session.extensionRunner.getUIContext();
  const { theme } = defaults;
  const { statusLine } = output;
  const notify = (text: string): void => output.notify(plainText(text));
  const ask = (question: Question, options?: ExtensionUIDialogOptions): Promise<Decision | null> =>
    output.ask(question, { signals: [options?.signal, session.agent.signal], timeoutMs: options?.timeout });
  const askForText = async (
    title: string,
    placeholder: string,
    prefill: string,
    isLong: boolean,
    options?: ExtensionUIDialogOptions,
  ): Promise<string | undefined> => {
    const texts = { title: plainText(title), placeholder: plainText(placeholder), prefill: plainText(prefill) };
    const decision = await ask({ kind: "input", ...texts, isLong }, options);
    return decision?.button === "write" ? decision.text : undefined;
  };
  const suggest = (text: string): void => {
    if (text) notify(`An extension suggests that you send:\n${text}`);
  };
  /** An undefined argument restores pi's default, which needs no warning. */
  const terminalOnly = (what: string) => (argument: unknown) => {
    if (argument === undefined) return;
    const extension = callingExtension(session);
    output.warnOnce(`The extension ${extension} ${what}, which only pi's terminal has. Use "tiller open" for that.`);
  };

  return {
    ...defaults,
    async select(title, all, options) {
      if (all.length === 0) return undefined;
      if (all.length > OPTIONS_LIMIT) notify(`Only the first ${OPTIONS_LIMIT} of ${all.length} choices are offered.`);
      const decision = await ask(selectQuestion(plainText(title), all.slice(0, OPTIONS_LIMIT).map(plainText)), options);
      return decision?.button === "pick" ? all[Number(decision.text)] : undefined;
    },
    async confirm(title, message, options) {
      const text = plainText([title, message].filter(Boolean).join("\n"));
      return (await ask({ kind: "confirm", title: text }, options))?.button === "yes";
    },
    input: (title, placeholder = "", options) => askForText(title, placeholder, "", false, options),
    editor: (title, prefill = "") => askForText(title, "", prefill, true),
    notify,
    setStatus: (key, text) => statusLine.setText(`status ${key}`, text),
    setWorkingMessage: (text) => statusLine.setText("working", text),
    setWidget: (key: string, content: WidgetContent) => statusLine.setWidget(`widget ${key}`, content, theme),
    setEditorText: suggest,
    pasteToEditor: suggest,
    setHeader: terminalOnly("draws a header"),
    setFooter: terminalOnly("draws a footer"),
    setEditorComponent: terminalOnly("replaces the editor"),
    addAutocompleteProvider: terminalOnly("adds completions to the editor"),
    setTheme: () => ({ success: false, error: "A thread has no theme." }),
    async custom<T>(factory: unknown): Promise<T> {
      const extension = callingExtension(session);
      const signal = AbortSignal.any([output.interruption(), session.agent.signal ?? []].flat());
      try {
        const screen = new Screen({ extension, theme, ask: output.ask, signal, notify });
        return (await screen.run(factory as ComponentFactory)) as T;
      } catch (error) {
        notify(
          `The extension ${extension} opened a screen that only pi's terminal can show (${describeError(error)}). It was told that the screen was closed. Use "tiller open" for it.`,
        );
        return undefined as T;
      }
    },
  };
}

/** A widget with an animation asks to be drawn many times a second. */
const REDRAW_MS = 1_000;

type WidgetContent = string[] | ((tui: ReturnType<typeof createTui>, theme: Theme) => Component) | undefined;

/** Joins the statuses and widgets of all extensions into the one line that a thread has for them. */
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

/** The package's name, or else that of the file, or of its folder for an index file. */
export function nameOf({ resolvedPath }: Extension): string {
  const [, packageName] = /.*\/node_modules\/(@[^/]+\/[^/]+|[^@/]+)\/(?!examples\/)/.exec(resolvedPath) ?? [];
  const file = basename(resolvedPath, extname(resolvedPath));
  return packageName ?? (file === "index" ? basename(dirname(resolvedPath)) : file);
}

/**
 * Names extensions for the thread. pi gives all of them one user interface, which is not told who calls it. Finds the
 * extension in the current call stack, so it must be called before any `await`.
 */
export function callingExtension(session: AgentSession): string {
  const stack = decodeURIComponent((new Error().stack ?? "").replace(/%(?!20)/g, "%25"));
  const all = session.resourceLoader
    .getExtensions()
    .extensions.filter(({ resolvedPath }) => resolvedPath.startsWith("/"))
    .toSorted((a, b) => dirname(b.resolvedPath).length - dirname(a.resolvedPath).length);
  const caller =
    all.find(({ resolvedPath }) => stack.includes(`${resolvedPath}:`)) ??
    all.find(({ resolvedPath }) => stack.includes(`${dirname(resolvedPath)}/`));
  return caller ? nameOf(caller) : "pi";
}
