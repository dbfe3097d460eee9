/** Keeps the thread told of where and how its session works: project, branch, model, context and cost. */
import { setTimeout as pause } from "node:timers/promises";
import type { AgentSession, AgentSessionEvent } from "@earendil-works/pi-coding-agent";
import { LINE_LIMIT } from "../../protocol/fields.ts";
import { isSessionBusy } from "../../protocol/steering.ts";
import { clipLine } from "../../protocol/text.ts";
import { currentBranch } from "../git/run.ts";
import type { Machine } from "../machine.ts";
import type { Workspace } from "../session/workspace.ts";
import { sharedByFolder, SPAWN_DELAY_MS } from "../git/shared-calls.ts";
import type { SessionInfo, InfoEvent } from "../../protocol/events.ts";

/** Each report is a stored event, so a run of many short steps does not make one for each. */
const RETELL_AFTER_MS = 30_000;

const branchIn = sharedByFolder(currentBranch);

export class Bulletin {
  status = "";
  readonly #machine: Machine;
  readonly #workspace: Workspace;
  readonly #session: AgentSession;
  readonly #tell: (news: InfoEvent) => void;
  #branch: string | null;
  #mayHaveSwitched: boolean;
  #told = "";
  #toldAt = 0;
  readonly #warnedOf = new Set<string>();

  constructor(machine: Machine, workspace: Workspace, session: AgentSession, tell: (news: InfoEvent) => void) {
    this.#machine = machine;
    this.#workspace = workspace;
    this.#session = session;
    this.#tell = tell;
    this.#branch = workspace.record.worktree?.branch ?? null;
    this.#mayHaveSwitched = true;
  }

  hear(event: AgentSessionEvent): void {
    if (event.type === "agent_start") {
      this.#toldAt = Date.now();
      this.#warnIfCrowded();
    }
    if (event.type === "turn_end" && (this.#workspace.isAtCap || Date.now() - this.#toldAt >= RETELL_AFTER_MS))
      this.#send();
    if (event.type === "tool_execution_end" && event.toolName === "bash") this.#mayHaveSwitched = true;
    if (event.type === "compaction_end") this.#spend(event.result?.usage?.cost.total);
    if (event.type === "message_end" && "usage" in event.message) this.#spend(event.message.usage?.cost.total);
  }

  publish(): void {
    this.#send();
    if (!this.#mayHaveSwitched) return;
    this.#mayHaveSwitched = false;
    void pause(SPAWN_DELAY_MS).then(async () => {
      const branch = await branchIn(this.#workspace.record.folder);
      if (branch === this.#branch) return;
      this.#branch = branch;
      this.#send();
    });
  }

  #send(): void {
    const session = this.#session;
    const { record, cap } = this.#workspace;
    const about: SessionInfo = {
      project: record.project.name,
      branch: this.#branch && clipLine(this.#branch, LINE_LIMIT),
      hasWorktree: record.worktree !== null,
      hasOtherProjects: this.#machine.projects.length > 1,
      model: clipLine(session.model?.name ?? "", LINE_LIMIT),
      thinking: session.thinkingLevel,
      context: session.getContextUsage()?.percent ?? null,
      spent: record.spent,
      cap,
      status: this.status,
    };
    if (JSON.stringify(about) === this.#told) return;
    this.#told = JSON.stringify(about);
    this.#toldAt = Date.now();
    this.#tell({ kind: "session-info", sessionInfo: about });
  }

  #spend(dollars: number | undefined): void {
    if (dollars) this.#workspace.update({ spent: this.#workspace.record.spent + dollars });
  }

  #warnIfCrowded(): void {
    const { threadId, record } = this.#workspace;
    for (const [other, { session, folder }] of this.#machine.live) {
      if (other === threadId || folder !== record.folder || !isSessionBusy(session)) continue;
      if (!this.#warnedOf.has(other)) this.#tell({ kind: "folder-shared", otherThreadId: other });
      return void this.#warnedOf.add(other);
    }
  }
}
