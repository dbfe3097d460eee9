/**
 * Starts a session's extensions, and gives them what pi's terminal would: a user interface and session actions.
 * The Thread decides which session it has. So an extension that wants to replace the session or move within it is told
 * that this was cancelled, and the thread is told which command does it.
 */
import type {
  AgentSession,
  AgentSessionServices,
  Extension,
  ExtensionCommandContextActions,
} from "@earendil-works/pi-coding-agent";
import type { InfoEvent } from "../../protocol/events.ts";
import { messageChoices } from "../pi/choices.ts";
import { sdk } from "../pi/sdk.ts";
import { trustOf } from "../pi/services.ts";
import type { Ask } from "../session/dialogs.ts";
import { textOf } from "../session/recorded-events.ts";
import { SANDBOXED_TOOLS } from "../tools/sandboxed.ts";
import { Workspace } from "../workspace/workspace.ts";
import { addControlCommands, ExtensionState } from "./controls.ts";
import { storeRenderedText } from "./rendered-entries.ts";
import { plainText } from "./terminal-text.ts";
import { callingExtension, createExtensionUi, nameOf, StatusLine, type UiOutput } from "./ui.ts";

const NO_LONGER_TRUSTED =
  "The project now has pi extensions or settings of its own, which were not loaded because it is not trusted yet. A new thread asks about that.";

interface HostPorts {
  readonly session: AgentSession;
  readonly workspace: Workspace;
  readonly agentDir: string;
  readonly state: ExtensionState;
  readonly output: Pick<UiOutput, "notify" | "warnOnce"> & { inform(event: InfoEvent): void };
  /** Receives what the extensions show in pi's status line and widgets. */
  readonly setStatus: (text: string) => void;
  /** pi gets no message until `work` has ended. */
  readonly holdMessagesDuring: (work: () => Promise<void>) => Promise<void>;
}

export class ExtensionHost {
  readonly #ports: HostPorts;
  readonly #statusLine: StatusLine;
  /** It aborts when the screens that extensions have open now must close. */
  #interruption = new AbortController();

  constructor(ports: HostPorts) {
    this.#ports = ports;
    this.#statusLine = new StatusLine(ports.setStatus);
  }

  /** `diagnostics` are those of the services from which the session was created. */
  async start(ask: Ask, diagnostics: AgentSessionServices["diagnostics"]): Promise<void> {
    const { session, state, output, holdMessagesDuring } = this.#ports;
    const notify = (text: string): void => output.notify(text);
    const warnOnce = (cause: string): void => output.warnOnce(cause);
    const interruption = (): AbortSignal => this.#interruption.signal;
    storeRenderedText(session);
    addControlCommands(session, state);
    for (const [name, value] of Object.entries(state.flags)) session.extensionRunner.setFlagValue(name, value);
    await session.bindExtensions({
      // In any other mode, extensions do not open their screens, and most of them then give up without telling the person.
      mode: "tui",
      uiContext: createExtensionUi(session, { ask, statusLine: this.#statusLine, notify, warnOnce, interruption }),
      commandContextActions: {
        ...createReplacementActions(session, notify),
        waitForIdle: () => session.waitForIdle(),
        reload: () => holdMessagesDuring(() => this.#reload()),
      },
      shutdownHandler: () =>
        notify(
          `The extension ${callingExtension(session)} asked pi to exit, which it can do only under "tiller open". Here the session stays open until it is idle, or until /clear.`,
        ),
      onError: ({ extensionPath, error }) => output.inform({ kind: "warning", cause: `${extensionPath}: ${error}` }),
    });
    for (const cause of [...diagnostics.map(({ message }) => message), ...loadProblemsOf(this.#ports)]) warnOnce(cause);
  }

  closeScreens(): void {
    this.#interruption.abort();
    this.#interruption = new AbortController();
  }

  async #reload(): Promise<void> {
    const { session, workspace, agentDir, state, output } = this.#ports;
    if (session.isStreaming || session.isCompacting)
      throw new Error("pi cannot reload while it works. Try again after.");
    // A project without extensions or settings counts as trusted, and may have gained some since the session opened.
    if (
      session.settingsManager.isProjectTrusted() &&
      (await trustOf(workspace.record.project.folder, agentDir)) !== true
    ) {
      session.settingsManager.setProjectTrusted(false);
      output.warnOnce(NO_LONGER_TRUSTED);
    }
    this.closeScreens();
    this.#statusLine.clear();
    const { steeringMode } = session.agent;
    try {
      await session.reload({ beforeSessionStart: () => addControlCommands(session, state) });
    } finally {
      // A reload puts back the steering mode of the user's settings.
      session.agent.steeringMode = steeringMode;
    }
    // The person has probably just tried to fix one of these, so those that remain are repeated.
    for (const cause of loadProblemsOf(this.#ports)) output.inform({ kind: "warning", cause });
  }
}

/** What pi's terminal would warn about after loading, less what concerns only its themes and keys. */
function loadProblemsOf({ session, workspace }: HostPorts): string[] {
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

type Actions = Omit<ExtensionCommandContextActions, "waitForIdle" | "reload">;
type Callbacks = Pick<NonNullable<Parameters<Actions["newSession"]>[0]>, "setup" | "withSession">;
type Content = Parameters<typeof textOf>[0]["content"];

function createReplacementActions(session: AgentSession, notify: (text: string) => void): Actions {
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
