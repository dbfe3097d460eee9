/** Opens a real pi session for a thread, with the settings, skills and extensions that pi's terminal would load. */
import type { AgentSessionServices, InlineExtension, SessionManager } from "@earendil-works/pi-coding-agent";
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import { type Ask, createAsk } from "../session/dialogs.ts";
import { describeRejection } from "../session/endings.ts";
import type { PiListener } from "../session/pi-adapter.ts";
import { createGuardsExtension } from "../tools/guards.ts";
import { hideUnavailableTools } from "../tools/read-only.ts";
import { requestAccessTool } from "../tools/request-access.ts";
import { createSandboxExtension, revealSkills, sandboxedTools } from "../tools/sandboxed.ts";
import { createImagesExtension, sendFileTool } from "../tools/send-file.ts";
import { createVariablesExtension } from "../tools/shell.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { BranchPublisher } from "../workspace/worktree.ts";
import { LiveSession } from "./live-session.ts";
import type { ThinkingLevel } from "./models.ts";
import { contextFilesOf } from "./project-resources.ts";
import { PromptTracker } from "./prompt-tracker.ts";
import { sdk } from "./sdk.ts";
import { loadServices, recordTrust, trustOf } from "./services.ts";
import type { SessionContext } from "./session-context.ts";
import { flushAfterWrites, onWriteFailure } from "./session-file.ts";

export async function openSession(
  context: SessionContext,
  workspace: Workspace,
  sessionManager: SessionManager,
  listener: PiListener,
): Promise<LiveSession> {
  const { agentDir, secretFiles, plugin, children, features } = context;
  const { folder, project, worktree, model: preferred, thinking } = workspace.record;
  const { sandbox, publisher } = workspace;
  const { hooks, readOnlyTools } = features;
  const ask = createAsk(listener);
  const prompts = new PromptTracker(
    (signal) => live.output.signal(signal),
    (aborted) => live.onRunEnded(aborted),
  );
  const { extensionFactories, extensionsOverride } = prompts.loaderOptions;
  const isUntrusted = (): boolean => workspace.record.worktree?.isUntrusted === true;
  const featureTools = hooks.flatMap((hook) => hook.tools?.({ ...context, workspace, sessionManager }) ?? []);
  const services: AgentSessionServices = await loadServices(
    {
      folder: worktree ? project.folder : folder,
      worktree: worktree ? { folder, isSandboxed: sandbox !== null, isUntrusted } : undefined,
      agentDir,
      isTrusted: await decideTrust(workspace, agentDir, ask),
      familyFolder: children.familyFolder,
    },
    {
      extensionFactories: [
        ...extensionFactories,
        ...(plugin ? [plugin.extension] : []),
        sandbox ? createSandboxExtension(sandbox) : createVariablesExtension(() => services.settingsManager),
        ...(publisher ? [createWorktreeExtension(publisher, readOnlyTools)] : []),
        createGuardsExtension(workspace, {
          ask,
          readOnlyTools,
          featureTools: featureTools.map(({ name }) => name),
          warn: (cause) => live.output.inform({ kind: "warning", cause }),
          whenFolderReady: (signal) => live.whenFolderReady(signal),
          beforeWrite: (file) => live.beforeWrite(file),
        }),
        createImagesExtension(workspace, secretFiles),
      ],
      appendSystemPromptOverride: (own) => [
        ...own,
        describeSetting(workspace.record),
        ...hooks.flatMap((hook) => hook.systemPrompt?.(workspace) || []),
      ],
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
      { ...sendFileTool(workspace, secretFiles), prepareLoadout: hideUnavailableTools(workspace, readOnlyTools) },
      ...featureTools,
      ...(sandbox
        ? [
            ...sandboxedTools(sandbox, services.settingsManager, () => workspace.toolSandbox ?? sandbox),
            requestAccessTool(workspace, sandbox, ask),
          ]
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
  await Promise.all(hooks.map(async (hook) => hook.onOpen?.(live.forFeatures)));
  flushAfterWrites(sessionManager);
  onWriteFailure(sessionManager, (cause) => {
    live.abandon();
    context.crash(cause);
  });

  if (modelFallbackMessage) live.output.inform({ kind: "warning", cause: describeRejection(modelFallbackMessage) });
  await live.extensions.start(ask, diagnostics);
  if (sandbox) await revealSkills(sandbox, session.resourceLoader.getSkills().skills);
  live.onExtensionsStarted();
  return live;
}

async function decideTrust(workspace: Workspace, agentDir: string, ask: Ask): Promise<boolean> {
  const { project, isTrustDeferred } = workspace.record;
  const known = await trustOf(project.folder, agentDir);
  if (known !== null || isTrustDeferred) return known === true;
  const button = (await ask({ kind: "trust", project: project.name }))?.button;
  if (button === "later") workspace.preferences.deferTrust();
  else if (button) await recordTrust(project.folder, agentDir, button === "trust");
  return button === "trust";
}

/** What pi's system prompt says about where the person is, and where pi works. */
function describeSetting({ worktree }: WorkspaceRecord): string {
  const place = worktree
    ? `You work in a clone of the project of your own, on the branch ${worktree.branch}, whose base is ${worktree.base}. Stay on that branch: the user gets your commits from it.`
    : "You work in the project's own folder, which the user and other agents may be changing too.";
  return [
    "The user reads this conversation in a Discord chat, often on a phone, and is not at this machine.",
    "Keep answers short. They cannot open local paths or localhost links: name a file by its path in the project,",
    "quote what matters, and use send_file for a file or an image.",
    place,
  ].join(" ");
}

/** Puts a thread's commits into the user's repository before the model goes on, and so before any answer mentions them. */
function createWorktreeExtension(publisher: BranchPublisher, readOnlyTools: readonly string[]): InlineExtension {
  // pi's `write` and `edit` make no commit. codemode can call any other tool.
  const cannotCommit = [...readOnlyTools.filter((name) => name !== "codemode"), "write", "edit"];
  return {
    name: "tiller-worktree",
    factory: (pi) => {
      pi.on("turn_end", async ({ toolResults }, { signal }) => {
        if (!signal?.aborted && toolResults.some(({ toolName }) => !cannotCommit.includes(toolName)))
          await publisher.publish(signal);
      });
    },
  };
}
