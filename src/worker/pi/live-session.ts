/** A real pi session behind the driver's port. */
import type { AgentSession, AgentSessionEvent } from "@earendil-works/pi-coding-agent";
import type { Job } from "../../protocol/jobs.ts";
import type { PromptOptions } from "../../protocol/steering.ts";
import { describeError } from "../../protocol/text.ts";
import type { Machine } from "../machine.ts";
import type { Ending, Pi, PiSignal } from "../port.ts";
import { learnSecretsIn, redact } from "../secrets.ts";
import type { Workspace } from "../session/workspace.ts";
import { Bulletin } from "./bulletin.ts";
import { commandChoices } from "./choices.ts";
import { recordedEventsOf } from "./recorded-events.ts";
import { performJob } from "./jobs.ts";
import { Narrator } from "./narrator.ts";
import type { Shells } from "./shells.ts";
import type { Tagger } from "./tagging.ts";
import type { InfoEvent } from "../../protocol/events.ts";

export interface SessionParts {
  readonly machine: Machine;
  readonly workspace: Workspace;
  readonly session: AgentSession;
  readonly tagger: Tagger;
  readonly shells: Shells;
  listen(signal: PiSignal): void;
}

export class LiveSession implements Pi {
  readonly session: AgentSession;
  isSettling = false;
  readonly #parts: SessionParts;
  /** How many of the file's entries have been reported. */
  #reported: number;
  readonly #narrator = new Narrator((signal) => this.signal(signal));
  readonly #bulletin: Bulletin;
  #ending: Ending | null = null;
  #job: AbortController | null = null;
  #isClosed = false;

  constructor(parts: SessionParts) {
    const { machine, workspace, session } = parts;
    this.session = session;
    this.#parts = parts;
    this.#reported = session.sessionManager.getEntryCount();
    this.#bulletin = new Bulletin(machine, workspace, session, (news) => this.tell(news));
    session.subscribe((event) => this.#onEvent(event));
  }

  /** Its extensions have started. */
  begin(): void {
    const { machine, workspace, session } = this.#parts;
    machine.live.set(workspace.threadId, { session, folder: workspace.record.folder });
    this.#bulletin.publish();
  }

  beginSettling(aborted: boolean): void {
    this.isSettling = true;
    this.#ending = this.#narrator.finish(this.session, aborted);
    this.#bulletin.publish();
    this.signal({ kind: "changed" });
    void this.#parts.workspace.noteTouched(true);
  }

  tell(news: InfoEvent): void {
    this.signal({ kind: "news", news });
  }

  /** At rest it is only kept: an extension's clock must not keep the thread awake. */
  showStatus(text: string): void {
    this.#bulletin.status = text;
    this.signal({ kind: "status", text });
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

  invoked(text: string): "command" | "prompt" | null {
    const [, name = ""] = /^\/([^ ]+)/.exec(text) ?? [];
    if (this.session.extensionRunner.getCommand(name)) return "command";
    return commandChoices(this.session).some(({ value }) => value === name) ? "prompt" : null;
  }

  prompt(id: string, text: string, options: PromptOptions | undefined, isInvocation: boolean): void {
    this.#parts.tagger.prompt(id, text, options, isInvocation);
  }

  perform(id: string, job: Job): void {
    const { session, workspace } = this.#parts;
    const { signal } = (this.#job = new AbortController());
    performJob(job, { id, session, workspace, signal }).then(
      (result) => this.signal({ kind: "handled", id, result }),
      (error: unknown) => this.signal({ kind: "rejected", id, cause: redact(describeError(error)) }),
    );
  }

  cancel(id: string): boolean {
    return this.#parts.tagger.cancel(id);
  }

  takeBack(): string[] {
    return this.#parts.tagger.takeBack(this.session);
  }

  clearQueue(): void {
    this.session.clearQueue();
  }

  abort(): void {
    void this.#abort();
  }

  close(done: () => void): void {
    this.#isClosed = true;
    this.#parts.machine.live.delete(this.#parts.workspace.threadId);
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
    const file = this.session.sessionManager;
    const from = this.#reported;
    this.#reported = file.getEntryCount();
    const facts = this.#reported > from ? recordedEventsOf(file.getEntries(), from) : [];
    for (const fact of facts) this.#parts.listen({ kind: "fact", fact });
    // A command may have changed the model, or what extensions show.
    if (signal.kind === "handled") this.#bulletin.publish();
    this.#parts.listen(signal);
  }

  #abort(): Promise<void> {
    this.#job?.abort();
    this.#parts.shells.endAll();
    return this.session.abort();
  }

  #onEvent(event: AgentSessionEvent): void {
    const { shells, machine } = this.#parts;
    this.#narrator.hear(event);
    this.#bulletin.hear(event);
    switch (event.type) {
      case "agent_start":
        return this.showStatus(this.#bulletin.status);
      case "message_end":
        // pi writes the message's line when its listeners have returned.
        return queueMicrotask(() => this.signal({ kind: "changed" }));
      case "tool_execution_start":
        learnSecretsIn(machine.secretFiles);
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
