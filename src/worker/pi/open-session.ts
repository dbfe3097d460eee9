/** Opens a real pi session for a thread, with all that the terminal would load. */
import { join } from "node:path";
import {
  type AgentSession,
  createAgentSessionFromServices,
  type SessionManager,
} from "@earendil-works/pi-coding-agent";
import { CAUSE_LIMIT } from "../../protocol/fields.ts";
import { clip } from "../../protocol/text.ts";
import { type Ask, asker } from "../asking.ts";
import type { Machine } from "../machine.ts";
import type { PiSignal } from "../port.ts";
import { redact } from "../secrets.ts";
import type { Workspace } from "../session/workspace.ts";
import { guards } from "./guards.ts";
import { LiveSession } from "./live-session.ts";
import { sendFileTool } from "./send-file.ts";
import { loadServices, recordTrust, trustOf } from "./services.ts";
import { Shells } from "./shells.ts";
import { Tagger } from "./tagging.ts";
import { threadUi } from "./ui.ts";

export async function openSession(
  machine: Machine,
  workspace: Workspace,
  file: SessionManager,
  listen: (signal: PiSignal) => void,
): Promise<LiveSession> {
  const { home, agentDir, secretFiles, probe } = machine;
  const { folder, model: preferred, thinking } = workspace.record;
  const ask = asker(listen);
  const shells = new Shells(join(home.commandPids, workspace.threadId));
  const tagger = new Tagger(
    (signal) => live.signal(signal),
    (aborted) => live.beginSettling(aborted),
  );
  const { extensionFactories, extensionsOverride } = tagger.loaderOptions;
  const services = await loadServices(
    { folder, agentDir, isTrusted: await decideTrust(workspace, agentDir, ask) },
    {
      extensionFactories: [...extensionFactories, ...(probe ? [probe.extension] : []), guards(workspace, ask)],
      extensionsOverride,
    },
  );
  const { settingsManager: settings, resourceLoader, modelRuntime } = services;
  // An override is not written to the user's settings. Nor is the agent's steering mode, unlike the session's.
  settings.applyOverrides({
    shellCommandPrefix: [shells.prefix, settings.getShellCommandPrefix() ?? ""].join("\n").trim(),
  });
  // A session with a history has its model in that, where the terminal may have changed it.
  const isNew = !file.getEntries().some(({ type }) => type === "message");
  const model = isNew && preferred && modelRuntime.getModel(preferred.provider, preferred.id);
  const { session, modelFallbackMessage } = await createAgentSessionFromServices({
    services,
    sessionManager: file,
    customTools: [sendFileTool(folder, join(home.files, workspace.threadId), secretFiles)],
    ...(model && { model }),
    ...(isNew && thinking !== null && { thinkingLevel: thinking as AgentSession["thinkingLevel"] }),
  });
  session.agent.steeringMode = "all";
  tagger.install(session);
  probe?.watch(workspace.threadId, session);
  const live: LiveSession = new LiveSession({ machine, workspace, session, tagger, shells, listen });

  const warn = (cause: string): void => live.tell({ kind: "warning", cause: clip(redact(cause), CAUSE_LIMIT) });
  for (const { path, error } of resourceLoader.getExtensions().errors) warn(`${path}: ${error}`);
  if (modelFallbackMessage) warn(modelFallbackMessage);
  // Unbound, these would report success and do nothing.
  const refuse = (): Promise<never> =>
    Promise.reject(new Error("a command cannot replace or reload a thread's session. Use /clear or /fork."));
  const replacing = { newSession: refuse, fork: refuse, navigateTree: refuse, switchSession: refuse, reload: refuse };
  await session.bindExtensions({
    mode: "rpc",
    uiContext: threadUi(session, {
      ask,
      notice: (text) => live.tell({ kind: "notice", text }),
      status: (text) => live.showStatus(text),
    }),
    commandContextActions: { ...replacing, waitForIdle: () => session.waitForIdle() },
    onError: ({ extensionPath, error }) => warn(`${extensionPath}: ${error}`),
  });
  live.begin();
  return live;
}

async function decideTrust(workspace: Workspace, agentDir: string, ask: Ask): Promise<boolean> {
  const { project, folder, isWary } = workspace.record;
  const known = trustOf(project.folder, agentDir, folder);
  if (known !== null || isWary) return known === true;
  const verdict = (await ask({ kind: "trust", project: project.name }))?.button;
  if (verdict === "later") workspace.update({ isWary: true });
  else if (verdict) recordTrust(project.folder, agentDir, verdict === "trust");
  return verdict === "trust";
}
