/** A real pi session behind the driver's port. */
import {
  type AgentSession,
  type AgentSessionEvent,
  createAgentSessionFromServices,
  type SessionManager,
  type ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import type { PromptOptions } from "../../protocol/steering.ts";
import type { Ending, Pi, PiSignal } from "../port.ts";
import { factsOf } from "./facts.ts";
import { Narrator } from "./narrator.ts";
import { loadServices, type Workplace } from "./services.ts";
import type { Shells } from "./shells.ts";
import { Tagger } from "./tagging.ts";

export interface SessionOptions {
  readonly workplace: Workplace;
  readonly file: SessionManager;
  readonly tools: ToolDefinition[];
  readonly shells: Shells;
  listen(signal: PiSignal): void;
}

export async function openSession(options: SessionOptions): Promise<LiveSession> {
  const { workplace, file, shells } = options;
  const tagger = new Tagger(
    (signal) => live.signal(signal),
    (aborted) => live.beginSettling(aborted),
  );
  const services = await loadServices(workplace, tagger.loaderOptions);
  const { settingsManager: settings, resourceLoader } = services;
  // An override is not written to the user's settings. Nor is the agent's steering mode, unlike the session's.
  settings.applyOverrides({
    shellCommandPrefix: [shells.prefix, settings.getShellCommandPrefix() ?? ""].join("\n").trim(),
  });
  const { session } = await createAgentSessionFromServices({
    services,
    sessionManager: file,
    customTools: options.tools,
  });
  session.agent.steeringMode = "all";
  tagger.install(session);
  const live: LiveSession = new LiveSession(session, tagger, options);

  const warn = (path: string, error: string): void => live.signal({ kind: "warning", cause: `${path}: ${error}` });
  for (const { path, error } of resourceLoader.getExtensions().errors) warn(path, error);
  // Unbound, these would report success and do nothing.
  const refuse = (): Promise<never> =>
    Promise.reject(new Error("a command cannot replace or reload a thread's session. Use /clear."));
  const replacing = { newSession: refuse, fork: refuse, navigateTree: refuse, switchSession: refuse, reload: refuse };
  await session.bindExtensions({
    commandContextActions: { ...replacing, waitForIdle: () => session.waitForIdle() },
    onError: ({ extensionPath, error }) => warn(extensionPath, error),
  });
  return live;
}

export class LiveSession implements Pi {
  readonly session: AgentSession;
  isSettling = false;
  readonly #tagger: Tagger;
  readonly #options: SessionOptions;
  /** How many of the file's entries have been reported. */
  #reported: number;
  readonly #narrator = new Narrator((signal) => this.signal(signal));
  #ending: Ending | null = null;
  #isClosed = false;

  constructor(session: AgentSession, tagger: Tagger, options: SessionOptions) {
    this.session = session;
    this.#tagger = tagger;
    this.#options = options;
    this.#reported = options.file.getEntryCount();
    session.subscribe((event) => this.#onEvent(event));
  }

  beginSettling(aborted: boolean): void {
    this.isSettling = true;
    this.#ending = this.#narrator.finish(this.session, aborted);
    this.signal({ kind: "changed" });
  }

  takeEnding(): Ending | null {
    const ending = this.#ending;
    this.#ending = null;
    return ending;
  }

  get blindModel(): string | null {
    const { model } = this.session;
    return model && !model.input.includes("image") ? model.name : null;
  }

  isCommand(text: string): boolean {
    const [, name] = /^\/([^ ]+)/.exec(text) ?? [];
    return name !== undefined && this.session.extensionRunner.getCommand(name) !== undefined;
  }

  prompt(id: string, text: string, options: PromptOptions | undefined): void {
    this.#tagger.prompt(id, text, options);
  }

  cancel(id: string): boolean {
    return this.#tagger.cancel(id);
  }

  takeBack(): string[] {
    return this.#tagger.takeBack(this.session);
  }

  clearQueue(): void {
    this.session.clearQueue();
  }

  abort(): void {
    void this.#abort();
  }

  close(done: () => void): void {
    this.#isClosed = true;
    this.clearQueue();
    void this.#abort()
      .then(() => this.session.extensionRunner.emit({ type: "session_shutdown", reason: "quit" }))
      .finally(() => {
        this.session.dispose();
        done();
      });
  }

  /** The file's news go first, so that a run is never said to have ended before its answer. */
  signal(signal: PiSignal): void {
    if (this.#isClosed) return;
    const { file } = this.#options;
    const from = this.#reported;
    this.#reported = file.getEntryCount();
    const facts = this.#reported > from ? factsOf(file.getEntries(), from) : [];
    for (const fact of facts) this.#options.listen({ kind: "fact", fact });
    this.#options.listen(signal);
  }

  #abort(): Promise<void> {
    this.#options.shells.endAll();
    return this.session.abort();
  }

  #onEvent(event: AgentSessionEvent): void {
    const { shells } = this.#options;
    this.#narrator.hear(event);
    switch (event.type) {
      case "message_end":
        // pi writes the message's line when its listeners have returned.
        return queueMicrotask(() => this.signal({ kind: "changed" }));
      case "tool_execution_start":
        if (event.toolName === "bash") shells.started(event.toolCallId);
        return;
      case "tool_execution_end":
        return shells.ended(event.toolCallId);
      case "compaction_start":
      case "compaction_end":
        // pi changes the flag on either side of these events.
        return void setImmediate(() => this.signal({ kind: "changed" }));
      case "agent_settled":
        // pi puts calls off until its listeners have returned.
        return queueMicrotask(() => {
          this.isSettling = false;
          this.signal({ kind: "changed" });
        });
      default:
        return;
    }
  }
}
