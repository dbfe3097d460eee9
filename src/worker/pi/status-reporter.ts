/** Sends the Thread what `/status` shows: the session's project, branch, model, context usage and spend. */
import { setTimeout as sleep } from "node:timers/promises";
import type { AgentSession, AgentSessionEvent } from "@earendil-works/pi-coding-agent";
import type { InfoEvent, SessionInfo } from "../../protocol/events.ts";
import type { ProcessContext } from "../feature-api/session.ts";
import { readBranch } from "../git/layout.ts";
import { currentBranch } from "../git/run.ts";
import { coalesceByFolder, SPAWN_DELAY_MS } from "../git/shared-calls.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { modelNameOf } from "./models.ts";

/** The edge stores every report, so during a run they are sent at this interval at most, not after every turn. */
const REPORT_INTERVAL_MS = 30_000;

const branchIn = coalesceByFolder(currentBranch);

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
    if (this.#workspace.spend.isAtCap || Date.now() - this.#lastReportAt >= REPORT_INTERVAL_MS) this.#sendIfChanged();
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
      cap: this.#workspace.spend.total.cap,
      status: this.extensionStatus,
    };
    const json = JSON.stringify(sessionInfo);
    if (json === this.#lastReportJson) return;
    this.#lastReportJson = json;
    this.#lastReportAt = Date.now();
    this.#emit({ kind: "session-info", sessionInfo });
  }
}
