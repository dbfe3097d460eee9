/** Opens a real pi session for a thread, with the settings, skills and extensions that pi's terminal would load. */
import type { SessionManager } from "@earendil-works/pi-coding-agent";
import { type Ask, createAsk } from "../session/ask.ts";
import { describeRejection } from "../session/endings.ts";
import type { PiListener } from "../session/pi-adapter.ts";
import type { Workspace } from "../session/workspace.ts";
import { startExtensions } from "./extension-host.ts";
import { createGuardsExtension } from "./guards.ts";
import { LiveSession } from "./live-session.ts";
import type { ThinkingLevel } from "./model-settings.ts";
import { PromptTracker } from "./prompt-tracker.ts";
import { createSandboxExtension, revealSkills } from "./sandbox-extension.ts";
import { contextFilesOf } from "./context-files.ts";
import { requestAccessTool } from "./access-tool.ts";
import { createWorktreeExtension } from "./worktree-extension.ts";
import { sandboxedTools } from "./sandboxed-tools.ts";
import { scheduleTool } from "./schedule-tool.ts";
import { createImagesExtension, sendFileTool } from "./send-file.ts";
import { loadServices, recordTrust, trustOf } from "./services.ts";
import type { SessionContext } from "./session-context.ts";
import { flushAfterWrites, onWriteFailure } from "./session-file.ts";
import { describeSetting } from "./system-prompt.ts";
import { sdk } from "./sdk.ts";
import { SPAWN_DELAY_MS } from "../git/shared-calls.ts";
import { recoverRestoration } from "./restoration.ts";
import { trackedSession } from "./turn-changes.ts";

export async function openSession(
  context: SessionContext,
  workspace: Workspace,
  sessionManager: SessionManager,
  listener: PiListener,
): Promise<LiveSession> {
  const { agentDir, secretFiles, plugin, children } = context;
  const { folder, project, worktree, model: preferred, thinking } = workspace.record;
  const { sandbox } = workspace;
  const ask = createAsk(listener);
  const prompts = new PromptTracker(
    (signal) => live.signal(signal),
    (aborted) => live.onRunEnded(aborted),
  );
  const { extensionFactories, extensionsOverride } = prompts.loaderOptions;
  const services = await loadServices(
    {
      folder: worktree ? project.folder : folder,
      worktree: worktree ? { folder, isSandboxed: sandbox !== null } : undefined,
      agentDir,
      isTrusted: await decideTrust(workspace, agentDir, ask),
      familyFolder: children.familyFolder,
    },
    {
      extensionFactories: [
        ...extensionFactories,
        ...(plugin ? [plugin.extension] : []),
        ...(sandbox ? [createSandboxExtension(sandbox)] : []),
        ...(workspace.upkeep ? [createWorktreeExtension(workspace.upkeep)] : []),
        createGuardsExtension(workspace, ask, (cause) => live.emitInfo({ kind: "warning", cause })),
        createImagesExtension(workspace, secretFiles),
      ],
      appendSystemPromptOverride: (own) => [...own, describeSetting(workspace.record)],
      extensionsOverride,
      agentsFilesOverride: ({ agentsFiles }) => ({ agentsFiles: contextFilesOf(workspace, agentDir, agentsFiles) }),
    },
  );
  const { diagnostics, modelRuntime } = services;
  // An existing session takes its model from its history, because the user may have changed it in pi's terminal.
  const isNew = !sessionManager.getEntries().some(({ type }) => type === "message");
  const model = isNew && preferred && modelRuntime.getModel(preferred.provider, preferred.id);
  const { session, modelFallbackMessage } = await sdk.createAgentSessionFromServices({
    services,
    sessionManager,
    customTools: [
      sendFileTool(workspace, secretFiles),
      scheduleTool(sessionManager, context),
      ...(sandbox
        ? [...sandboxedTools(sandbox, services.settingsManager), requestAccessTool(workspace, sandbox, ask)]
        : []),
    ],
    ...(model && { model }),
    ...(isNew && thinking !== null && { thinkingLevel: thinking as ThinkingLevel }),
  });
  // This is set on the agent, because the session's setter would save it to the user's settings file.
  session.agent.steeringMode = "all";
  prompts.install(session);
  plugin?.onSession(workspace.threadId, session);
  const live: LiveSession = new LiveSession({ context, workspace, session, prompts, listener });
  const { changes } = workspace;
  changes.session = trackedSession(
    session,
    changes,
    (event) => live.emitInfo(event),
    (cause) => live.warnOnce(cause),
  );
  await recoverRestoration(session, workspace);
  setTimeout(() => changes.prepare(), SPAWN_DELAY_MS);
  flushAfterWrites(sessionManager);
  onWriteFailure(sessionManager, (cause) => {
    live.abandon();
    context.crash(cause);
  });

  if (modelFallbackMessage) live.emitInfo({ kind: "warning", cause: describeRejection(modelFallbackMessage) });
  await startExtensions(live, ask, diagnostics);
  if (sandbox) await revealSkills(sandbox, session.resourceLoader.getSkills().skills);
  live.onExtensionsStarted();
  return live;
}

async function decideTrust(workspace: Workspace, agentDir: string, ask: Ask): Promise<boolean> {
  const { project, isTrustDeferred } = workspace.record;
  const known = await trustOf(project.folder, agentDir);
  if (known !== null || isTrustDeferred) return known === true;
  const button = (await ask({ kind: "trust", project: project.name }))?.button;
  if (button === "later") workspace.update({ isTrustDeferred: true });
  else if (button) await recordTrust(project.folder, agentDir, button === "trust");
  return button === "trust";
}
