/**
 * Answers an extension that wants to replace the session or move within it. The Thread decides which session it has, so
 * the extension is told that this was cancelled, and the thread is told which command does it.
 */
import type { AgentSession, ExtensionCommandContextActions } from "@earendil-works/pi-coding-agent";
import { messageChoices } from "../pi/choices.ts";
import { sdk } from "../pi/sdk.ts";
import { textOf } from "../session/recorded-events.ts";
import { plainText } from "./terminal-text.ts";
import { callingExtension } from "./ui.ts";

type Actions = Omit<ExtensionCommandContextActions, "waitForIdle" | "reload">;
type Callbacks = Pick<NonNullable<Parameters<Actions["newSession"]>[0]>, "setup" | "withSession">;
type Content = Parameters<typeof textOf>[0]["content"];

export function createReplacementActions(session: AgentSession, notify: (text: string) => void): Actions {
  const decline = async (wish: string, advice: string, callbacks: Callbacks = {}): Promise<{ cancelled: true }> => {
    const extension = callingExtension(session);
    const texts = await textsForNewSession(session, callbacks);
    const then = texts.length > 0 ? " Then send the text below, which it had prepared." : "";
    notify(`The extension ${extension} asked to ${wish}, which it can do only under "tiller open". ${advice}${then}`);
    for (const text of texts) notify(text);
    return { cancelled: true };
  };
  /** `/fork from:` goes back to just before a message. After any other entry, that is the person's next message. */
  const forkAdvice = (entryId: string, isKept: boolean): string => {
    const branch = session.sessionManager.getBranch();
    const at = branch.findIndex(({ id }) => id === entryId);
    if (at < 0) return "That point is on another branch of the session, which /fork does not reach.";
    const message = messageChoices(branch.slice(isKept ? at + 1 : at)).at(-1);
    return message ? `Here, use /fork, and pick "${message.fullName}" under "from".` : "Here, use /fork.";
  };
  return {
    newSession: (options) => decline("start a new session", "Here, use /clear.", options),
    fork: (entryId, options) => decline("fork the session", forkAdvice(entryId, options?.position === "at"), options),
    navigateTree: (entryId) => decline("go back in the session", forkAdvice(entryId, false)),
    switchSession: (path, options) => decline(`switch to the session ${path}`, "Here, use /resume.", options),
  };
}

/**
 * Collects what the extension would have put into the new session or its editor. Its callbacks get stand-ins, which
 * throw at the first step that needs a real session, so that it does not go on as if pi had done the work.
 */
async function textsForNewSession(session: AgentSession, { setup, withSession }: Callbacks): Promise<string[]> {
  const texts: string[] = [];
  const collect = (content: Content): void => void texts.push(plainText(textOf({ content })));
  const collectAndStop = (content: Content): never => {
    collect(content);
    throw new Error("The session was not replaced.");
  };
  const sessionManager = sdk.SessionManager.inMemory(process.cwd());
  const ignore = (): void => {};
  const ui = { setEditorText: collect, pasteToEditor: collect, notify: ignore, setStatus: ignore, setWidget: ignore };
  const context = {
    mode: "tui",
    hasUI: true,
    cwd: process.cwd(),
    model: session.model,
    sessionManager,
    ui: { ...ui, theme: session.extensionRunner.getUIContext().theme },
    sendUserMessage: collectAndStop,
    sendMessage: async ({ content }: { content: Content }, options?: { triggerTurn?: boolean }) =>
      options?.triggerTurn ? collectAndStop(content) : collect(content),
  };
  try {
    await setup?.(sessionManager);
    await withSession?.(context as unknown as Parameters<NonNullable<typeof withSession>>[0]);
  } catch {
    // The callback has reached a step that needs a real session.
  }
  const stored = sessionManager.getEntries().flatMap((entry) => {
    const holder = entry.type === "message" ? entry.message : entry;
    return "content" in holder ? [plainText(textOf(holder))] : [];
  });
  return [...stored, ...texts].filter(Boolean);
}
