/** pi's user interface for extensions, as far as a thread can show it. docs/extensions.md lists the rest. */
import { stripVTControlCharacters } from "node:util";
import type { AgentSession, ExtensionUIContext, ExtensionUIDialogOptions } from "@earendil-works/pi-coding-agent";
import { DETAIL_LIMIT, OPTIONS_LIMIT, type Question, type Decision, TITLE_LIMIT } from "../../protocol/dialogs.ts";
import { LINE_LIMIT } from "../../protocol/fields.ts";
import { clip, clipLine } from "../../protocol/text.ts";
import type { Ask } from "../asking.ts";
import { redact } from "../secrets.ts";
import { CHOICE_LIMIT } from "../../protocol/choices.ts";
import { NOTICE_LIMIT } from "../../protocol/events.ts";

export interface Screen {
  readonly ask: Ask;
  notice(text: string): void;
  /** All of the status line and the widgets, whenever it changes. */
  status(text: string): void;
}

/** Extensions colour their text for a terminal. */
function shown(text: unknown, limit: number): string {
  return clip(redact(stripVTControlCharacters(String(text))), limit).toWellFormed();
}

export function threadUi(session: AgentSession, screen: Screen): ExtensionUIContext {
  const statuses = new Map<string, string>();
  const setStatus = (key: string, text: string | undefined): void => {
    if (text) statuses.set(key, shown(text, LINE_LIMIT));
    else statuses.delete(key);
    screen.status(clipLine([...statuses.values()].join(" · "), LINE_LIMIT));
  };
  const notify = (text: string): void => screen.notice(shown(text, NOTICE_LIMIT));
  const ask = (question: Question, options?: ExtensionUIDialogOptions): Promise<Decision | null> =>
    screen.ask(question, { signals: [options?.signal, session.agent.signal], timeoutMs: options?.timeout });
  const write = async (
    title: string,
    placeholder: string,
    prefill: string,
    isLong: boolean,
    options?: ExtensionUIDialogOptions,
  ): Promise<string | undefined> => {
    const texts = {
      title: shown(title, TITLE_LIMIT),
      placeholder: shown(placeholder, LINE_LIMIT),
      prefill: shown(prefill, DETAIL_LIMIT),
    };
    const decision = await ask({ kind: "input", ...texts, isLong }, options);
    return decision?.button === "write" ? decision.text : undefined;
  };
  const suggest = (text: string): void => {
    if (text) notify(`An extension suggests that you send:\n${text}`);
  };

  return {
    // Until one is bound, the runner's context is pi's own, in which nothing does anything.
    ...session.extensionRunner.getUIContext(),
    async select(title, all, options) {
      if (all.length === 0) return undefined;
      if (all.length > OPTIONS_LIMIT) notify(`Only the first ${OPTIONS_LIMIT} of ${all.length} choices are offered.`);
      const labels = all.slice(0, OPTIONS_LIMIT).map((option) => clipLine(shown(option, LINE_LIMIT), CHOICE_LIMIT));
      const decision = await ask({ kind: "select", title: shown(title, TITLE_LIMIT), options: labels }, options);
      return decision?.button === "pick" ? all[Number(decision.text)] : undefined;
    },
    async confirm(title, message, options) {
      const words = shown([title, message].filter(Boolean).join("\n"), TITLE_LIMIT);
      return (await ask({ kind: "confirm", title: words }, options))?.button === "yes";
    },
    input: (title, placeholder = "", options) => write(title, placeholder, "", false, options),
    editor: (title, prefill = "") => write(title, "", prefill, true),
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
