/** The one way from a session to its driver: its signals, the entries that pi has appended, and its status. */
import { setTimeout as sleep } from "node:timers/promises";
import type { AgentSession, AgentSessionEvent } from "@earendil-works/pi-coding-agent";
import { type InfoEvent, NOTICE_LIMIT, type SessionInfo } from "../../protocol/events.ts";
import { toOneLine } from "../../protocol/text.ts";
import { ExtensionState } from "../extensions/controls.ts";
import { finalResultOf, POST_ENTRY_TYPE } from "../extensions/rendered-entries.ts";
import { plainText } from "../extensions/terminal-text.ts";
import type { ProcessContext } from "../feature-api/session.ts";
import { readBranch } from "../git/layout.ts";
import { currentBranch } from "../git/run.ts";
import { coalesceByFolder, SPAWN_DELAY_MS } from "../git/shared-calls.ts";
import type { PiListener, PiSignal } from "../session/pi-adapter.ts";
import { type EntryReader, recordedEventsOf } from "../session/recorded-events.ts";
import { currentCap, isAtCap } from "../workspace/spend.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { modelNameOf } from "./models.ts";

export class SessionOutput {
  readonly #session: AgentSession;
  readonly #state: ExtensionState;
  readonly #readers: readonly EntryReader[];
  readonly #listener: PiListener;
  readonly #beforeSignal: PiListener;
  /** How many of the session file's entries have been turned into recorded events. */
  #reportedEntries: number;
  #hasStarted = false;
  #isClosed = false;

  /** `beforeSignal` sees each signal just before the driver does, and can send others ahead of it. */
  constructor(
    session: AgentSession,
    state: ExtensionState,
    readers: readonly EntryReader[],
    listener: PiListener,
    beforeSignal: PiListener,
  ) {
    this.#session = session;
    this.#state = state;
    this.#readers = readers;
    this.#listener = listener;
    this.#beforeSignal = beforeSignal;
    this.#reportedEntries = session.sessionManager.getEntryCount();
  }

  /** New entries of the session file are reported first, so that the end of a run never arrives before its answer. */
  signal(signal: PiSignal): void {
    if (this.#isClosed) return signal.kind === "reading" ? signal.proceed() : undefined;
    const { sessionManager } = this.#session;
    const from = this.#reportedEntries;
    this.#reportedEntries = sessionManager.getEntryCount();
    const events =
      this.#reportedEntries > from ? recordedEventsOf(sessionManager.getEntries(), from, this.#readers) : [];
    for (const event of events) this.#listener({ kind: "recorded", event });
    this.#beforeSignal(signal);
    this.#listener(signal);
  }

  /** A warning that arises while the session opens would come again each time that it is reopened, so it is sent once. */
  inform(event: InfoEvent): void {
    if (event.kind === "warning" && !this.#hasStarted) this.warnOnce(event.cause);
    else this.signal({ kind: "info", event });
  }

  warnOnce(cause: string): void {
    if (this.#state.recordWarning(cause)) this.signal({ kind: "info", event: { kind: "warning", cause } });
  }

  /** Text that a notice would cut off goes through the session file instead, and is posted like an answer. */
  notify(text: string): void {
    if (text.length <= NOTICE_LIMIT) return this.inform({ kind: "notice", text });
    this.#session.sessionManager.appendCustomEntry(POST_ENTRY_TYPE, text);
    this.signal({ kind: "changed" });
  }

  onStarted(): void {
    this.#hasStarted = true;
  }

  close(): void {
    this.#isClosed = true;
  }

  onEvent(event: AgentSessionEvent): void {
    switch (event.type) {
      // pi appends a message to the session file only after its listeners have returned.
      case "message_end":
      case "entry_appended":
        return queueMicrotask(() => this.signal({ kind: "changed" }));
      case "tool_execution_end": {
        const text = finalResultOf(this.#session, event);
        return text ? this.notify(text) : undefined;
      }
      case "session_info_changed": {
        const name = toOneLine(plainText(event.name ?? ""));
        return name ? this.inform({ kind: "session-name", name }) : undefined;
      }
      default:
        return;
    }
  }
}

/** The edge stores every report, so during a run they are sent at this interval at most, not after every turn. */
const REPORT_INTERVAL_MS = 30_000;

const branchIn = coalesceByFolder(currentBranch);

/** Sends the Thread what `/status` shows: the session's project, branch, model, context usage and spend. */
export class StatusReporter {
  /** What extensions show in pi's status line and widgets. */
  extensionStatus = "";
  readonly #context: ProcessContext;
  readonly #workspace: Workspace;
  readonly #session: AgentSession;
  readonly #emit: (event: InfoEvent) => void;
  /** What git last said, for a repository whose branch cannot be read from its files. */
  #branch: string | null;
  #lastReportJson = "";
  #lastReportAt = 0;

  constructor(context: ProcessContext, workspace: Workspace, session: AgentSession, emit: (event: InfoEvent) => void) {
    this.#context = context;
    this.#workspace = workspace;
    this.#session = session;
    this.#emit = emit;
    this.#branch = workspace.record.worktree?.branch ?? null;
  }

  onEvent(event: AgentSessionEvent): void {
    if (event.type === "agent_start") this.#lastReportAt = Date.now();
    if (event.type !== "turn_end") return;
    if (isAtCap(this.#workspace.record) || Date.now() - this.#lastReportAt >= REPORT_INTERVAL_MS) this.#sendIfChanged();
  }

  /** Reports any change at once. If only git can tell the branch, it asks git, and may then report again. */
  report(): void {
    this.#sendIfChanged();
    if (readBranch(this.#workspace.record) !== undefined) return;
    void sleep(SPAWN_DELAY_MS).then(async () => {
      const branch = await branchIn(this.#workspace.record.folder);
      if (branch === this.#branch) return;
      this.#branch = branch;
      this.#sendIfChanged();
    });
  }

  #sendIfChanged(): void {
    const session = this.#session;
    const { record } = this.#workspace;
    const branch = readBranch(record);
    const sessionInfo: SessionInfo = {
      project: record.project.name,
      branch: branch === undefined ? this.#branch : branch,
      hasWorktree: record.worktree !== null,
      sandbox: this.#workspace.sandbox ? "on" : record.project.sandbox ? "unavailable" : "off",
      startedFrom: record.worktree?.startedFrom,
      hasOtherProjects: this.#context.projects.length > 1,
      model: modelNameOf(session),
      thinking: session.thinkingLevel,
      context: session.getContextUsage()?.percent ?? null,
      spent: record.spent,
      today: record.today ?? { spent: 0, endsAt: 0 },
      cap: currentCap(record),
      status: this.extensionStatus,
    };
    const json = JSON.stringify(sessionInfo);
    if (json === this.#lastReportJson) return;
    this.#lastReportJson = json;
    this.#lastReportAt = Date.now();
    this.#emit({ kind: "session-info", sessionInfo });
  }
}
