/** The driver's PiAdapter, implemented with a real session of pi's SDK. */
import type { AgentSession, AgentSessionEvent, BashOperations } from "@earendil-works/pi-coding-agent";
import { type InfoEvent, NOTICE_LIMIT } from "../../protocol/events.ts";
import { isSideTask, type Job } from "../../protocol/jobs.ts";
import type { PromptOptions } from "../../protocol/steering.ts";
import { describeError } from "../../protocol/text.ts";
import type { PiAdapter, PiListener, PiSignal, PromptSettings, RunSummary } from "../session/pi-adapter.ts";
import { createAsk } from "../session/ask.ts";
import { isUsageLimit } from "../session/endings.ts";
import { toOneLine } from "../session/one-line.ts";
import { recordSpend, setBudget } from "../session/spend.ts";
import type { Workspace } from "../session/workspace.ts";
import { ActivityReporter } from "./activity-reporter.ts";
import { commandChoices } from "./choices.ts";
import { ExtensionState } from "./extension-state.ts";
import { findModelIfMissing } from "./model-settings.ts";
import type { PromptTracker } from "./prompt-tracker.ts";
import { finalResultOf, POST_ENTRY_TYPE } from "./rendered-entries.ts";
import { recordedEventsOf } from "../session/recorded-events.ts";
import { NOTE_ENTRY_TYPE } from "./restoration.ts";
import { StatusReporter } from "./status-reporter.ts";
import type { SessionContext } from "./session-context.ts";
import { plainText } from "./terminal-text.ts";
import { changeModel } from "./change-model.ts";
import { shellOf } from "./shell.ts";
import { WorktreeSetup } from "./worktree-setup.ts";

const UNGUARDED =
  "this hook was added for a project with a sandbox, and the project now runs without one. Fix the sandbox, or turn on approvals.";

export interface LiveSessionParts {
  readonly context: SessionContext;
  readonly workspace: Workspace;
  readonly session: AgentSession;
  readonly prompts: PromptTracker;
  readonly listener: PiListener;
}

export class LiveSession implements PiAdapter {
  readonly session: AgentSession;
  readonly workspace: Workspace;
  readonly agentDir: string;
  readonly extensionState: ExtensionState;
  isWaitingToRetry = false;
  readonly #parts: LiveSessionParts;
  /** How many of the session file's entries have been turned into recorded events. */
  #reportedEntries: number;
  readonly #activityReporter = new ActivityReporter((signal) => this.signal(signal));
  readonly #statusReporter: StatusReporter;
  /** The commands that the bash tool is running, by call id. */
  readonly #commands = new Map<string, string>();
  #runSummary: RunSummary | null = null;
  #jobController: AbortController | null = null;
  readonly #sideTaskControllers = new Map<string, AbortController>();
  readonly #shell: BashOperations;
  readonly #setup: WorktreeSetup;
  #interruption = new AbortController();
  /** How many runs are settling, and how many reloads are in progress. pi must get no message during either. */
  #holds = 0;
  #isUnattended = false;
  #hasStarted = false;
  #isClosed = false;

  constructor(parts: LiveSessionParts) {
    const { context, workspace, session } = parts;
    this.session = session;
    this.workspace = workspace;
    this.agentDir = context.agentDir;
    this.extensionState = new ExtensionState(workspace.home, workspace.threadId);
    this.#parts = parts;
    this.#reportedEntries = session.sessionManager.getEntryCount();
    this.#statusReporter = new StatusReporter(context, workspace, session, (event) => this.emitInfo(event));
    this.#shell = shellOf(session, workspace, context.children);
    this.#setup = new WorktreeSetup(
      workspace,
      this.#shell,
      (signal) => this.signal(signal),
      (summary) => {
        this.#runSummary = summary;
        this.signal({ kind: "changed" });
      },
    );
    session.subscribe((event) => this.#onEvent(event));
  }

  get isSettingUp(): boolean {
    return this.#setup.isRunning;
  }

  get isSettling(): boolean {
    return this.#holds > 0;
  }

  /** It aborts when the screens that extensions have open now must close. */
  get interruption(): AbortSignal {
    return this.#interruption.signal;
  }

  closeScreens(): void {
    this.#interruption.abort();
    this.#interruption = new AbortController();
  }

  async holdMessagesDuring(work: () => Promise<void>): Promise<void> {
    this.#holds++;
    this.signal({ kind: "changed" });
    await work().finally(() => this.#releaseHold());
  }

  onExtensionsStarted(): void {
    this.#hasStarted = true;
    this.#statusReporter.report();
  }

  /** Call this when `session.isStreaming` becomes false, before any extension's `agent_settled` handler runs. */
  onRunEnded(aborted: boolean): void {
    this.#holds++;
    this.#runSummary = this.#activityReporter.finishRun(this.session, aborted);
    this.#statusReporter.report();
    this.signal({ kind: "changed" });
  }

  /** A warning that arises while the session opens would come again each time that it is reopened, so it is sent once. */
  emitInfo(event: InfoEvent): void {
    if (event.kind === "warning" && !this.#hasStarted) this.warnOnce(event.cause);
    else this.signal({ kind: "info", event });
  }

  warnOnce(cause: string): void {
    if (this.extensionState.recordWarning(cause)) this.signal({ kind: "info", event: { kind: "warning", cause } });
  }

  /** Text that a notice would cut off goes through the session file instead, and is posted like an answer. */
  notify(text: string): void {
    if (text.length <= NOTICE_LIMIT) return this.emitInfo({ kind: "notice", text });
    this.session.sessionManager.appendCustomEntry(POST_ENTRY_TYPE, text);
    this.signal({ kind: "changed" });
  }

  /** Between runs the text is only stored, so that an extension that shows a clock does not keep the Thread awake. */
  setExtensionStatus(text: string): void {
    this.#statusReporter.extensionStatus = text;
    this.signal({ kind: "status", text });
  }

  takeRunSummary(): RunSummary | null {
    const summary = this.#runSummary;
    this.#runSummary = null;
    return summary;
  }

  get textOnlyModel(): string | null {
    const { model } = this.session;
    return model && !model.input.includes("image") ? model.name : null;
  }

  invocationKind(text: string): "command" | "prompt" | null {
    const [, name = ""] = /^\/([^ ]+)/.exec(text) ?? [];
    if (this.session.extensionRunner.getCommand(name)) return "command";
    return commandChoices(this.session).some(({ value }) => value === name) ? "prompt" : null;
  }

  prompt(
    id: string,
    text: string,
    options: PromptOptions | undefined,
    { isInvocation, model, budget, isUnattended = false, needsGuard = false }: PromptSettings,
  ): void {
    const { session, workspace, prompts } = this.#parts;
    const isUnguarded =
      needsGuard && !this.#parts.context.isScripted && !workspace.sandbox && !workspace.record.project.approvals;
    const cause = workspace.findProblem() ?? (isUnguarded ? UNGUARDED : null);
    this.#isUnattended = isUnattended;
    if (cause !== null) return queueMicrotask(() => this.signal({ kind: "rejected", id, cause }));
    setBudget(workspace, budget);
    const isCommand = isInvocation && this.invocationKind(text) === "command";
    prompts.prompt(id, text, options, isInvocation, [
      () => (model === undefined ? undefined : changeModel(session, workspace, model)),
      () => (session.isStreaming || this.#setup.isRunning ? undefined : workspace.upkeep?.beforeRun()),
      () => this.#setup.ensure(),
      () => this.#passOnNotes(),
      // An extension's command can write files without any tool.
      () => (isCommand ? workspace.changes.start() : findModelIfMissing(session, workspace)),
    ]);
  }

  runJob(id: string, job: Job): void {
    const { context, session, workspace } = this.#parts;
    const controller = new AbortController();
    const ask = createAsk((signal) => this.signal(signal));
    const timeoutMs = workspace.record.project.approvalMinutes * 60_000;
    this.#isUnattended = false;
    if (isSideTask(job)) this.#sideTaskControllers.set(id, controller);
    else this.#jobController = controller;
    const running = context.runJob(job, {
      id,
      session,
      workspace,
      signal: controller.signal,
      secretFiles: context.secretFiles,
      shell: this.#shell,
      listSchedules: context.listSchedules,
      inform: (event) => this.emitInfo(event),
      ask: (question) => ask(question, { signals: [controller.signal], timeoutMs }),
      showOutput: (output) => this.signal({ kind: "task-output", id, output }),
    });
    if (job.kind === "sh") this.#setup.noteOtherWriter(running);
    void running
      .finally(() => this.#passOnNotes())
      .then(
        (output) => this.signal({ kind: "handled", id, output }),
        (error: unknown) => this.signal({ kind: "rejected", id, cause: describeError(error) }),
      )
      .then(() => {
        this.#sideTaskControllers.delete(id);
        // The session can close after a clean-up only when nothing runs in the removed folder.
        if (job.kind === "clean-up" && workspace.findProblem() !== null) this.#stopSideTasks();
      });
  }

  stopSideTask(id: string): void {
    this.#sideTaskControllers.get(id)?.abort();
  }

  cancel(id: string): boolean {
    const isCancelled = this.#parts.prompts.cancel(id);
    if (!isCancelled) return false;
    this.closeScreens();
    this.#stopTrackingIfIdle();
    return true;
  }

  withdraw(id: string): void {
    this.#parts.prompts.withdraw(id);
  }

  /** Nothing more is reported, because pi's memory no longer matches its session file. */
  abandon(): void {
    this.#isClosed = true;
    this.session.agent.abort();
  }

  recallQueued(): string[] {
    return this.#parts.prompts.recallQueued(this.session);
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
    this.#stopSideTasks();
    void this.#abort()
      .then(() => this.session.extensionRunner.emit({ type: "session_shutdown", reason: "quit" }))
      .finally(() => Promise.all([this.workspace.changes.stop(), this.workspace.upkeep?.publish()]))
      .finally(() => {
        this.session.dispose();
        done();
      });
  }

  /**
   * Passes a signal to the driver. New entries of the session file are reported first, so that the end of a run never
   * arrives before its answer.
   */
  signal(signal: PiSignal): void {
    if (this.#isClosed) return signal.kind === "reading" ? signal.proceed() : undefined;
    const { sessionManager } = this.session;
    const from = this.#reportedEntries;
    this.#reportedEntries = sessionManager.getEntryCount();
    const events = this.#reportedEntries > from ? recordedEventsOf(sessionManager.getEntries(), from) : [];
    for (const event of events) this.#parts.listener({ kind: "recorded", event });
    // Even a command that failed may have changed the model, the branch or the cost. Writing a proposal costs too.
    const isProposal = signal.kind === "info" && signal.event.kind === "proposal";
    if (signal.kind === "handled" || signal.kind === "rejected" || isProposal) this.#statusReporter.report();
    if ((signal.kind === "handled" || signal.kind === "rejected") && !this.#sideTaskControllers.has(signal.id))
      this.#stopTrackingIfIdle();
    this.#parts.listener(signal);
  }

  /** Call this however a command has ended, or the user's later edits would count as the thread's. */
  #stopTrackingIfIdle(): void {
    if (!this.session.isStreaming) void this.workspace.changes.stop();
  }

  /** During a run, a note would come between a tool call and its result, so it waits for the next message. */
  #passOnNotes(): undefined {
    const { session, workspace } = this;
    if (workspace.notes.length === 0 || session.isStreaming) return;
    const text = `About your working directory: ${workspace.notes.splice(0).join("\n\n")}`;
    session.sessionManager.appendCustomMessageEntry(NOTE_ENTRY_TYPE, text, false);
    session.refreshContext();
  }

  #stopSideTasks(): void {
    for (const controller of this.#sideTaskControllers.values()) controller.abort();
  }

  #releaseHold(): void {
    this.#holds--;
    this.signal({ kind: "changed" });
  }

  #abort(): Promise<void> {
    this.closeScreens();
    this.#jobController?.abort();
    this.#setup.abort();
    this.#parts.context.children.killCommands([...this.#commands.values()]);
    return this.session.abort();
  }

  #onEvent(event: AgentSessionEvent): void {
    const { workspace } = this.#parts;
    this.#activityReporter.onEvent(event);
    this.#statusReporter.onEvent(event);
    recordSpend(workspace, costOf(event));
    switch (event.type) {
      case "agent_start":
        return this.setExtensionStatus(this.#statusReporter.extensionStatus);
      case "message_end":
        // pi would retry at once, and then spend the waiting messages on requests that must fail too.
        if (event.message.role === "assistant" && isUsageLimit(event.message, Date.now())) void this.session.abort();
        if (event.message.role === "user") workspace.changes.onMessageRead();
        // pi appends the message to the session file only after its listeners have returned.
        return queueMicrotask(() => this.signal({ kind: "changed" }));
      case "tool_execution_start":
        if (event.toolName === "bash") this.#commands.set(event.toolCallId, String(Object(event.args).command));
        return;
      case "tool_execution_end": {
        const text = finalResultOf(this.session, event);
        if (text) this.notify(text);
        return void this.#commands.delete(event.toolCallId);
      }
      case "entry_appended":
        return queueMicrotask(() => this.signal({ kind: "changed" }));
      case "session_info_changed": {
        const name = toOneLine(plainText(event.name ?? ""));
        return name ? this.emitInfo({ kind: "session-name", name }) : undefined;
      }
      case "auto_retry_start":
      case "auto_retry_end":
      case "turn_start":
        this.isWaitingToRetry = event.type === "auto_retry_start";
        return this.signal({ kind: "changed" });
      case "compaction_start":
      case "compaction_end":
        // pi changes `isCompacting` sometimes before and sometimes after it emits these events.
        return void setImmediate(() => this.signal({ kind: "changed" }));
      case "agent_settled":
        void Promise.all([workspace.changes.stop(), workspace.upkeep?.publish()]).then(() => {
          if (this.#isUnattended && workspace.upkeep) setImmediate(() => this.#parts.context.onUnattendedEnded());
        });
        // pi defers new prompts until the listeners of this event have returned. It then runs the commands that
        // extensions have deferred, and a message must not start while one of those begins a reload.
        return void setImmediate(() => this.#releaseHold());
      default:
        return;
    }
  }
}

/** The cost in dollars of the model request that this event completes, if it completes one. */
function costOf(event: AgentSessionEvent): number | undefined {
  if (event.type === "compaction_end") return event.result?.usage?.cost.total;
  return event.type === "message_end" && "usage" in event.message ? event.message.usage?.cost.total : undefined;
}
