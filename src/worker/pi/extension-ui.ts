/** pi's user interface for extensions, as far as a thread can show it. docs/extensions.md lists what it cannot show. */
import { stripVTControlCharacters } from "node:util";
import type { AgentSession, ExtensionUIContext, ExtensionUIDialogOptions } from "@earendil-works/pi-coding-agent";
import { type Decision, OPTIONS_LIMIT, type Question } from "../../protocol/dialogs.ts";
import type { Ask } from "../session/ask.ts";
import { toOneLine } from "../session/one-line.ts";

export interface UiOutput {
  readonly ask: Ask;
  notify(text: string): void;
  /** Receives the combined text of the status line and all widgets, whenever any of them changes. */
  setStatus(text: string): void;
}

/** Removes the colours that extensions add for a terminal. Extensions are untyped, so `text` may not be a string. */
function plainText(text: unknown): string {
  return stripVTControlCharacters(String(text)).toWellFormed();
}

export function createExtensionUi(session: AgentSession, output: UiOutput): ExtensionUIContext {
  const statuses = new Map<string, string>();
  const setStatus = (key: string, text: string | undefined): void => {
    if (text) statuses.set(key, plainText(text));
    else statuses.delete(key);
    output.setStatus(toOneLine([...statuses.values()].join(" · ")));
  };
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

  return {
    // Until a UI is bound, the runner returns pi's default one. Its no-op methods fill in whatever is missing below.
    ...session.extensionRunner.getUIContext(),
    async select(title, all, options) {
      if (all.length === 0) return undefined;
      if (all.length > OPTIONS_LIMIT) notify(`Only the first ${OPTIONS_LIMIT} of ${all.length} choices are offered.`);
      const labels = all.slice(0, OPTIONS_LIMIT).map((option) => toOneLine(plainText(option)));
      const decision = await ask({ kind: "select", title: plainText(title), options: labels }, options);
      return decision?.button === "pick" ? all[Number(decision.text)] : undefined;
    },
    async confirm(title, message, options) {
      const text = plainText([title, message].filter(Boolean).join("\n"));
      return (await ask({ kind: "confirm", title: text }, options))?.button === "yes";
    },
    input: (title, placeholder = "", options) => askForText(title, placeholder, "", false, options),
    editor: (title, prefill = "") => askForText(title, "", prefill, true),
    notify,
    setStatus: (key, text) => setStatus(`status ${key}`, text),
    setWorkingMessage: (text) => setStatus("working", text),
    setWidget: (key: string, lines: unknown) =>
      setStatus(`widget ${key}`, Array.isArray(lines) ? lines.join(" ") : undefined),
    setEditorText: suggest,
    pasteToEditor: suggest,
    async custom<T>(): Promise<T> {
      notify(
        "An extension opened a screen that only pi's terminal can show, and was told that it was closed. Use `tiller open` for it.",
      );
      return undefined as T;
    },
  };
}
