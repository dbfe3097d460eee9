/** Shows extensions' messages, entries and final tool results as their own renderers draw them in pi's terminal. */
import type { AgentSession, AgentSessionEvent, SessionEntry } from "@earendil-works/pi-coding-agent";
import { sdk } from "../pi/sdk.ts";
import { resolveLocalLinks } from "../session/local-links.ts";
import { SHOWN_FIELD, textOf } from "../session/recorded-events.ts";
import { drawAsText, plainText } from "./terminal-text.ts";

/** The type of a custom entry whose data is text to post in the thread. */
export const POST_ENTRY_TYPE = "tiller-post";

/** A thread has no key that expands a message, so each is drawn expanded. */
const OPTIONS = { expanded: true, outputPad: 0, keyText: sdk.keyText, keyHint: sdk.keyHint };

/**
 * Puts the rendered text on the entry's own line of the session file, where the supervisor, which has no renderers,
 * finds it after a crash. pi has no public hook before it writes an entry. test/pi/internals.test.ts checks this one.
 */
export function storeRenderedText(session: AgentSession): void {
  const manager = session.sessionManager as unknown as { _appendEntry(entry: SessionEntry): void };
  const append = manager._appendEntry.bind(manager);
  manager._appendEntry = (entry) => {
    const text = renderEntry(session, entry);
    append(text === undefined ? entry : Object.assign(entry, { [SHOWN_FIELD]: text }));
  };
}

function renderEntry(
  { extensionRunner: runner, sessionManager }: AgentSession,
  entry: SessionEntry,
): string | undefined {
  if (entry.type === "message" && entry.message.role === "assistant") {
    const { text } = resolveLocalLinks(textOf(entry.message), sessionManager.getCwd());
    return text === textOf(entry.message) ? undefined : text;
  }
  const { theme } = runner.getUIContext();
  if (entry.type === "custom") {
    if (entry.customType === POST_ENTRY_TYPE) return String(entry.data);
    return drawAsText(() => runner.getEntryRenderer(entry.customType)?.(entry, OPTIONS, theme));
  }
  if (entry.type !== "custom_message" || !entry.display) return undefined;
  const { customType, content, display, details } = entry;
  const message = { role: "custom", customType, content, display, details, timestamp: Date.now() } as const;
  return drawAsText(() => runner.getMessageRenderer(customType)?.(message, OPTIONS, theme));
}

type ToolEnd = Extract<AgentSessionEvent, { type: "tool_execution_end" }>;

/** A tool can end the run with its result, which then takes the place of the model's answer. Others give "". */
export function finalResultOf(session: AgentSession, { toolName, toolCallId, result, isError }: ToolEnd): string {
  if (isError || Object(result).terminate !== true) return "";
  const runner = session.extensionRunner;
  const render = runner.getToolDefinition(toolName)?.renderResult;
  const options = { ...OPTIONS, isPartial: false };
  const context = { ...options, toolCallId, isError, args: {}, state: {}, cwd: process.cwd(), invalidate(): void {} };
  const drawn = drawAsText(() =>
    render?.(result, options, runner.getUIContext().theme, context as Parameters<typeof render>[3]),
  );
  const blocks: readonly { text?: string }[] = Object(result).content ?? [];
  return drawn ?? plainText(blocks.flatMap(({ text }) => text ?? []).join("\n"));
}
