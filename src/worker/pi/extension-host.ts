/** Starts a session's extensions, and gives them what pi's terminal would: a user interface and session actions. */
import type { Ask } from "../session/ask.ts";
import { createExtensionUi } from "./extension-ui.ts";
import type { LiveSession } from "./live-session.ts";

export async function startExtensions(live: LiveSession, ask: Ask): Promise<void> {
  const { session } = live;
  // If these actions were left unbound, pi would report success to the extension and do nothing.
  const refuse = (): Promise<never> =>
    Promise.reject(new Error("a command cannot replace or reload a thread's session. Use /clear or /fork."));
  const sessionActions = {
    newSession: refuse,
    fork: refuse,
    navigateTree: refuse,
    switchSession: refuse,
    reload: refuse,
  };
  await session.bindExtensions({
    mode: "rpc",
    uiContext: createExtensionUi(session, {
      ask,
      notify: (text) => live.emitInfo({ kind: "notice", text }),
      setStatus: (text) => live.setExtensionStatus(text),
    }),
    commandContextActions: { ...sessionActions, waitForIdle: () => session.waitForIdle() },
    onError: ({ extensionPath, error }) => live.emitInfo({ kind: "warning", cause: `${extensionPath}: ${error}` }),
  });
}
