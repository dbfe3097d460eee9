/** A real pi session behind the driver's port. */
import {
  type AgentSession,
  type AgentSessionEvent,
  createAgentSessionFromServices,
  type SessionManager,
} from "@earendil-works/pi-coding-agent";
import { CAUSE_LIMIT, type Outcome } from "../../protocol/frames.ts";
import type { PromptOptions } from "../../protocol/steering.ts";
import { clip } from "../../protocol/text.ts";
import type { Pi, PiSignal } from "../port.ts";
import { type AssistantMessage, factsOf, textOf } from "./facts.ts";
import { loadServices, type Workplace } from "./services.ts";
import type { Shells } from "./shells.ts";
import { Tagger } from "./tagging.ts";

export interface SessionOptions {
  readonly workplace: Workplace;
  readonly file: SessionManager;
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
  const { session } = await createAgentSessionFromServices({ services, sessionManager: file });
  session.agent.steeringMode = "all";
  tagger.install(session);
  const live: LiveSession = new LiveSession(session, tagger, options);

  const warn = (path: string, error: string): void => live.signal({ kind: "warning", cause: `${path}: ${error}` });
  for (const { path, error } of resourceLoader.getExtensions().errors) warn(path, error);
  await session.bindExtensions({ onError: ({ extensionPath, error }) => warn(extensionPath, error) });
  return live;
}

export class LiveSession implements Pi {
  readonly session: AgentSession;
  isSettling = false;
  readonly #tagger: Tagger;
  readonly #options: SessionOptions;
  /** How many of the file's entries have been reported. */
  #reported: number;
  #lastReply: AssistantMessage | null = null;
  #outcome: Outcome | null = null;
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
    this.#outcome = outcomeOf(aborted, this.#lastReply);
    this.#lastReply = null;
    this.signal({ kind: "changed" });
  }

  takeOutcome(): Outcome | null {
    const outcome = this.#outcome;
    this.#outcome = null;
    return outcome;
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
    switch (event.type) {
      case "message_end": {
        const reply = event.message.role === "assistant" ? event.message : null;
        this.#lastReply = reply ?? this.#lastReply;
        const text = reply?.stopReason === "toolUse" ? textOf(reply) : "";
        // pi writes the message's line when its listeners have returned.
        return queueMicrotask(() => this.signal(text ? { kind: "remark", text } : { kind: "changed" }));
      }
      case "tool_execution_start":
        if (event.toolName === "bash") shells.started(event.toolCallId);
        return this.signal({
          kind: "tool-started",
          callId: event.toolCallId,
          tool: event.toolName,
          subject: subjectOf(event.args),
        });
      case "tool_execution_end":
        shells.ended(event.toolCallId);
        return this.signal({ kind: "tool-ended", callId: event.toolCallId, failed: event.isError });
      case "auto_retry_start":
        return this.signal({
          kind: "remark",
          text: `Retry ${event.attempt} of ${event.maxAttempts}: ${event.errorMessage}`,
        });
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

function outcomeOf(aborted: boolean, lastReply: AssistantMessage | null): Outcome {
  if (aborted || lastReply?.stopReason === "aborted") return { kind: "stopped" };
  if (lastReply?.stopReason !== "error") return { kind: "done" };
  return { kind: "failed", cause: clip(lastReply.errorMessage ?? "The model gave no reason.", CAUSE_LIMIT) };
}

function subjectOf(args: unknown): string {
  const { command, path, pattern } = (args ?? {}) as Record<string, unknown>;
  return [command, pattern, path].find((value) => typeof value === "string") ?? "";
}
