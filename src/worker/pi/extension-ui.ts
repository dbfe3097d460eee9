/** pi's user interface for extensions, as far as a thread can show it. docs/extensions.md lists what it cannot show. */
import type { AgentSession, ExtensionUIContext, ExtensionUIDialogOptions } from "@earendil-works/pi-coding-agent";
import { type Decision, OPTIONS_LIMIT, type Question } from "../../protocol/dialogs.ts";
import { describeError } from "../../protocol/text.ts";
import { type Ask, selectQuestion } from "../session/ask.ts";
import { callingExtension } from "./extension-names.ts";
import type { ComponentFactory } from "./headless-tui.ts";
import { Screen } from "./screen.ts";
import type { StatusLine, WidgetContent } from "./status-line.ts";
import { plainText } from "./terminal-text.ts";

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
