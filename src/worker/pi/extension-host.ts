/** Starts a session's extensions, and gives them what pi's terminal would: a user interface and session actions. */
import type { AgentSessionServices, Extension } from "@earendil-works/pi-coding-agent";
import type { Ask } from "../session/ask.ts";
import { addControlCommands } from "./extension-controls.ts";
import { callingExtension, nameOf } from "./extension-names.ts";
import { createExtensionUi } from "./extension-ui.ts";
import type { LiveSession } from "./live-session.ts";
import { storeRenderedText } from "./rendered-entries.ts";
import { SANDBOXED_TOOLS } from "./sandboxed-tools.ts";
import { trustOf } from "./services.ts";
import { createReplacementActions } from "./session-replacement.ts";
import { StatusLine } from "./status-line.ts";

const NO_LONGER_TRUSTED =
  "The project now has pi extensions or settings of its own, which were not loaded because it is not trusted yet. A new thread asks about that.";

/** `diagnostics` are those of the services from which the session was created. */
export async function startExtensions(
  live: LiveSession,
  ask: Ask,
  diagnostics: AgentSessionServices["diagnostics"] = [],
): Promise<void> {
  const { session, extensionState } = live;
  const notify = (text: string): void => live.notify(text);
  const warnOnce = (cause: string): void => live.warnOnce(cause);
  const statusLine = new StatusLine((text) => live.setExtensionStatus(text));
  storeRenderedText(session);
  addControlCommands(session, extensionState);
  for (const [name, value] of Object.entries(extensionState.flags)) session.extensionRunner.setFlagValue(name, value);
  await session.bindExtensions({
    // In any other mode, extensions do not open their screens, and most of them then give up without telling the person.
    mode: "tui",
    uiContext: createExtensionUi(session, { ask, statusLine, notify, warnOnce, interruption: () => live.interruption }),
    commandContextActions: {
      ...createReplacementActions(session, notify),
      waitForIdle: () => session.waitForIdle(),
      reload: () => live.holdMessagesDuring(() => reload(live, statusLine)),
    },
    shutdownHandler: () =>
      notify(
        `The extension ${callingExtension(session)} asked pi to exit, which it can do only under "tiller open". Here the session stays open until it is idle, or until /clear.`,
      ),
    onError: ({ extensionPath, error }) => live.emitInfo({ kind: "warning", cause: `${extensionPath}: ${error}` }),
  });
  for (const cause of [...diagnostics.map(({ message }) => message), ...loadProblemsOf(live)]) warnOnce(cause);
}

async function reload(live: LiveSession, statusLine: StatusLine): Promise<void> {
  const { session, workspace, agentDir } = live;
  if (session.isStreaming || session.isCompacting) throw new Error("pi cannot reload while it works. Try again after.");
  // A project without extensions or settings counts as trusted, and may have gained some since the session opened.
  if (
    session.settingsManager.isProjectTrusted() &&
    (await trustOf(workspace.record.project.folder, agentDir)) !== true
  ) {
    session.settingsManager.setProjectTrusted(false);
    live.warnOnce(NO_LONGER_TRUSTED);
  }
  live.closeScreens();
  statusLine.clear();
  const { steeringMode } = session.agent;
  try {
    await session.reload({ beforeSessionStart: () => addControlCommands(session, live.extensionState) });
  } finally {
    // A reload puts back the steering mode of the user's settings.
    session.agent.steeringMode = steeringMode;
  }
  // The person has probably just tried to fix one of these, so those that remain are repeated.
  for (const cause of loadProblemsOf(live)) live.emitInfo({ kind: "warning", cause });
}

/** What pi's terminal would warn about after loading, less what concerns only its themes and keys. */
function loadProblemsOf({ session, workspace }: LiveSession): string[] {
  const { resourceLoader, settingsManager, modelRuntime } = session;
  const { errors, warnings = [] } = resourceLoader.getExtensions();
  const resources = [...resourceLoader.getSkills().diagnostics, ...resourceLoader.getPrompts().diagnostics];
  const modelsError = modelRuntime.getError();
  return [
    ...errors.map(({ path, error }) => `${path}: ${error}`),
    ...warnings.map(({ path, warning }) => `${path}: ${warning}`),
    ...resources.map(({ path, message }) => (path ? `${path}: ${message}` : message)),
    ...settingsManager
      .drainErrors()
      .map(({ scope, error }) => `pi's ${scope} settings were not read: ${error.message}`),
    // The services word this in the same way, so that it is shown once.
    ...(modelsError ? [`models.json error: ${modelsError}`] : []),
    ...(workspace.sandbox ? findReplacedTools(resourceLoader.getExtensions().extensions) : []),
  ];
}

function findReplacedTools(extensions: readonly Extension[]): string[] {
  return extensions.flatMap((extension) =>
    SANDBOXED_TOOLS.filter((name) => extension.tools.has(name)).map(
      (name) => `The extension ${nameOf(extension)} has its own ${name} tool, but the sandbox's is used instead.`,
    ),
  );
}
