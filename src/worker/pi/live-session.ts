/** The driver's PiAdapter, implemented with a real session of pi's SDK. */
import type { AgentSession, AgentSessionEvent } from "@earendil-works/pi-coding-agent";
import type { Job } from "../../protocol/contract.ts";
import type { InfoEvent } from "../../protocol/events.ts";
import type { PromptOptions } from "../../protocol/steering.ts";
import { ExtensionState } from "../extensions/controls.ts";
import { ExtensionHost } from "../extensions/host.ts";
import { type OpenSession, waitForFolder } from "../feature-api/session.ts";
import { createAsk } from "../session/dialogs.ts";
import { isUsageLimit } from "../session/endings.ts";
import type { PiAdapter, PiListener, PiSignal, PromptSettings, RunSummary } from "../session/pi-adapter.ts";
import { setReadOnly } from "../tools/read-only.ts";
import { shellOf } from "../tools/shell.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { ActivityReporter } from "./activity-reporter.ts";
import { invocationKind } from "./choices.ts";
import { RunningJobs } from "./job-runner.ts";
import { changeModel, findModelIfMissing } from "./models.ts";
import { addNote } from "./notes.ts";
import type { PromptTracker } from "./prompt-tracker.ts";
import { RunState } from "./run-state.ts";
import type { SessionContext } from "./session-context.ts";
import { SessionOutput } from "./session-output.ts";
import { StatusReporter } from "./status-reporter.ts";

const UNGUARDED =
  "this hook was added for a project with a sandbox, and the project now runs without one. Fix the sandbox, or turn on approvals.";

interface LiveSessionParts {
  readonly context: SessionContext;
  readonly workspace: Workspace;
  readonly session: AgentSession;
  readonly prompts: PromptTracker;
  readonly listener: PiListener;
}

export class LiveSession implements PiAdapter {
  readonly session: AgentSession;
  readonly output: SessionOutput;
  readonly extensions: ExtensionHost;
  /** What the features' hooks are given. */
  readonly forFeatures: OpenSession;
  readonly #context: SessionContext;
  readonly #workspace: Workspace;
  readonly #prompts: PromptTracker;
  readonly #run: RunState;
  readonly #jobs: RunningJobs;
  readonly #activityReporter: ActivityReporter;
  readonly #statusReporter: StatusReporter;
  /** The commands that the bash tool is running, by call id. */
  readonly #commands = new Map<string, string>();
  #isUnattended = false;

  constructor({ context, workspace, session, prompts, listener }: LiveSessionParts) {
    this.session = session;
    this.#context = context;
    this.#workspace = workspace;
    this.#prompts = prompts;
    const state = new ExtensionState(workspace.home, workspace.threadId);
    const { entryReaders } = context.features;
    const output = (this.output = new SessionOutput(session, state, entryReaders, listener, (each) =>
      this.#beforeSignal(each),
    ));
    const signal: PiListener = (each) => output.signal(each);
    const inform = (event: InfoEvent): void => output.inform(event);
    this.#run = new RunState(signal);
    this.#activityReporter = new ActivityReporter(signal);
    this.#statusReporter = new StatusReporter(context, workspace, session, inform);
    this.extensions = new ExtensionHost({
      session,
      workspace,
      agentDir: context.agentDir,
      state,
      output,
      setStatus: (text) => this.#setExtensionStatus(text),
      holdMessagesDuring: (work) => this.#run.holdMessagesDuring(work),
    });
    this.forFeatures = {
      ...context,
      session,
      workspace,
      shell: shellOf(session, workspace, context.children),
      inform,
      warnOnce: (cause) => output.warnOnce(cause),
      ask: createAsk(signal),
    };
    this.#jobs = new RunningJobs(this.forFeatures, signal, () => this.#passOnNotes());
    session.subscribe((event) => this.#onEvent(event));
  }

  get isSettling(): boolean {
    return this.#run.isSettling;
  }

  get isWaitingToRetry(): boolean {
    return this.#run.isWaitingToRetry;
  }

  get textOnlyModel(): string | null {
    const { model } = this.session;
    return model && !model.input.includes("image") ? model.name : null;
  }

  takeRunSummary(): RunSummary | null {
    return this.#run.takeSummary();
  }

  invocationKind(text: string): "command" | "prompt" | null {
    return invocationKind(this.session, text);
  }

  prompt(id: string, text: string, options: PromptOptions | undefined, settings: PromptSettings): void {
    const { isInvocation, model, budget, from, ownLength = 0, isUnattended = false, needsGuard = false } = settings;
    const [session, workspace, { features, isScripted }] = [this.session, this.#workspace, this.#context];
    const isUnguarded = needsGuard && !isScripted && !workspace.sandbox && !workspace.record.project.approvals;
    const cause = workspace.findProblem() ?? (isUnguarded ? UNGUARDED : null);
    this.#isUnattended = isUnattended;
    if (cause !== null) return queueMicrotask(() => this.output.signal({ kind: "rejected", id, cause }));
    workspace.spend.setBudget(budget);
    const isCommand = isInvocation && this.invocationKind(text) === "command";
    const steps = features.hooks.flatMap(({ beforePrompt = [] }) => beforePrompt);
    const [ownText, paragraphs] = [text.slice(0, ownLength), [text]];
    const additions = (isInvocation ? [] : features.hooks).map(
      (hook) => () =>
        hook.addToPrompt?.(this.forFeatures, { ownText, from })?.then((more) => void paragraphs.push(more)),
    );
    this.#prompts.prompt(id, () => paragraphs.filter(Boolean).join("\n\n"), options, isInvocation, [
      () => setReadOnly(session, workspace, settings.isReadOnly === true),
      () => (model === undefined ? undefined : changeModel(session, workspace, model)),
      ...additions,
      ...steps.map((step) => () => step(this.forFeatures, { id, text, isInvocation })),
      () => (isCommand ? this.whenFolderReady(undefined) : undefined),
      () => this.#passOnNotes(),
      // An extension's command can write files without any tool.
      () => (isCommand ? this.beforeWrite(undefined) : findModelIfMissing(session, workspace)),
    ]);
    this.#prompts.setOwnText(id, ownText);
  }

  runJob(id: string, job: Job): void {
    this.#isUnattended = false;
    this.#jobs.start(id, job);
  }

  stopSideTask(id: string): void {
    this.#jobs.stopSideTask(id);
  }

  cancel(id: string): boolean {
    if (!this.#prompts.cancel(id)) return false;
    this.extensions.closeScreens();
    this.#endWritesIfIdle();
    return true;
  }

  withdraw(id: string): void {
    this.#prompts.withdraw(id);
  }

  recallQueued(): string[] {
    return this.#prompts.recallQueued(this.session);
  }

  clearQueue(): void {
    this.session.clearQueue();
  }

  abort(): void {
    void this.#abort();
  }

  close(done: () => void): void {
    this.output.close();
    this.clearQueue();
    this.#jobs.stopSideTasks();
    void this.#abort()
      .then(() => this.session.extensionRunner.emit({ type: "session_shutdown", reason: "quit" }))
      .finally(() => this.#endUnusedWork())
      .finally(() => this.#endWritesAndPublish())
      // The session file keeps what pi has yet to be told.
      .finally(() => this.#passOnNotes())
      .finally(() => {
        this.session.dispose();
        done();
      });
  }

  /** Nothing more is reported, because pi's memory no longer matches its session file. */
  abandon(): void {
    this.output.close();
    this.session.agent.abort();
  }

  onExtensionsStarted(): void {
    this.output.onStarted();
    this.#statusReporter.report();
  }

  /** Call this when `session.isStreaming` becomes false, before any extension's `agent_settled` handler runs. */
  onRunEnded(aborted: boolean): void {
    this.#run.onRunEnded(this.#activityReporter.finishRun(this.session, aborted));
    this.#statusReporter.report();
    this.output.signal({ kind: "changed" });
  }

  whenFolderReady(signal: AbortSignal | undefined): Promise<void> {
    return waitForFolder(this.forFeatures, { signal, isPi: true, show: (step) => this.output.signal(step) });
  }

  #endUnusedWork(): Promise<unknown> {
    return Promise.all(this.#context.features.hooks.map(async (hook) => hook.onUnused?.(this.forFeatures)));
  }

  async beforeWrite(file: string | undefined): Promise<void> {
    await Promise.all(this.#context.features.hooks.map(async (hook) => hook.beforeWrite?.(this.forFeatures, file)));
  }

  #endWrites(): Promise<unknown> {
    return Promise.all(this.#context.features.hooks.map(async (hook) => hook.afterWrites?.(this.forFeatures)));
  }

  #endWritesAndPublish(): Promise<unknown> {
    return Promise.all([this.#endWrites(), this.#workspace.publisher?.publish()]);
  }

  /** Call this however a command has ended, or the user's later edits would count as the thread's. */
  #endWritesIfIdle(): void {
    if (!this.session.isStreaming) void this.#endWrites();
  }

  #beforeSignal(signal: PiSignal): void {
    const hasEnded = signal.kind === "handled" || signal.kind === "rejected";
    // Even a command that failed may have changed the model, the branch or the cost. A feature can call the model too.
    if (hasEnded || (signal.kind === "info" && signal.event.kind === "feature")) this.#statusReporter.report();
    if (hasEnded && !this.#jobs.isSideTask(signal.id)) this.#endWritesIfIdle();
  }

  /** Between runs the text is only stored, so that an extension that shows a clock does not keep the Thread awake. */
  #setExtensionStatus(text: string): void {
    this.#statusReporter.extensionStatus = text;
    this.output.signal({ kind: "status", text });
  }

  /** During a run, a note would come between a tool call and its result, so it is left for guards.ts to add to a result. */
  #passOnNotes(): undefined {
    const text = this.session.isStreaming ? "" : this.#workspace.takeNotes();
    if (text !== "") addNote(this.session, text);
  }

  #abort(): Promise<void> {
    this.extensions.closeScreens();
    this.#jobs.abort();
    this.#context.children.killCommands([...this.#commands.values()]);
    return this.session.abort();
  }

  #onEvent(event: AgentSessionEvent): void {
    this.#activityReporter.onEvent(event);
    this.#statusReporter.onEvent(event);
    this.#workspace.spend.add(costOf(event));
    switch (event.type) {
      case "agent_start":
        this.#setExtensionStatus(this.#statusReporter.extensionStatus);
        break;
      case "message_end":
        // pi would retry at once, and then spend the waiting messages on requests that must fail too.
        if (event.message.role === "assistant" && isUsageLimit(event.message, Date.now())) void this.session.abort();
        break;
      case "tool_execution_start":
        if (event.toolName === "bash") this.#commands.set(event.toolCallId, String(Object(event.args).command));
        break;
      case "tool_execution_end":
        this.#commands.delete(event.toolCallId);
        break;
      case "agent_settled":
        void this.#endWritesAndPublish().then(async () => {
          if (!this.#isUnattended || !this.#workspace.publisher) return;
          await this.#endUnusedWork();
          setImmediate(() => this.#context.onUnattendedEnded());
        });
        break;
      default:
    }
    this.#run.onEvent(event);
    this.output.onEvent(event);
  }
}

/** The cost in dollars of the model request that this event completes, if it completes one. */
function costOf(event: AgentSessionEvent): number | undefined {
  if (event.type === "compaction_end") return event.result?.usage?.cost.total;
  return event.type === "message_end" && "usage" in event.message ? event.message.usage?.cost.total : undefined;
}
