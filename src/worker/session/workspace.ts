/** A thread's workspace: its stored record, and the folder in which pi works for it. */
import { existsSync } from "node:fs";
import type { Home } from "../../host/home.ts";
import type { Project } from "../../host/project.ts";
import { type WorkspaceRecord, writeRecord } from "../../host/workspace-records.ts";
import type { ThreadSetup } from "../../protocol/frames.ts";
import { planWorktree } from "../git/worktree.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { ChangeTracker } from "./change-tracker.ts";
import { prepareWorktree } from "./new-worktree.ts";

export const NEW_RECORD = {
  session: null,
  model: null,
  thinking: null,
  spent: 0,
  cap: null,
  raisedCap: 0,
  approvedTools: [],
  isTrustDeferred: false,
  touchedPaths: [],
  changedBeforeRun: null,
} as const satisfies Partial<WorkspaceRecord>;

/** A null name selects the machine's default project. */
export function findProject(projects: readonly Project[], name: string | null): Project {
  const project = name === null ? projects[0] : projects.find((each) => each.name === name);
  if (!project)
    throw new Error(
      `the machine no longer serves the project "${name}". Start it with that folder, or use /pi in a channel.`,
    );
  return project;
}

/** `isWorktreeUnavailable` is true if the thread should have a worktree, but git cannot create one. */
export function newRecord(
  home: Home,
  threadId: string,
  project: Project,
  { title, worktree }: ThreadSetup,
  base?: string,
): { record: WorkspaceRecord; isWorktreeUnavailable: boolean } {
  const wantsWorktree = base !== undefined || (worktree ?? project.worktree);
  const location = wantsWorktree ? planWorktree(home, threadId, project.folder, base ?? project.base) : null;
  if (base !== undefined && !location)
    throw new Error("the project is not a git repository with a commit, so it has no base.");
  const record = { ...NEW_RECORD, title, project, ...(location ?? { folder: project.folder, worktree: null }) };
  return { record, isWorktreeUnavailable: wantsWorktree && !location };
}

/**
 * Returns the record with the current settings of its project. A project that the machine no longer serves keeps its
 * own, and gets a sandbox if any served project has one.
 */
export function withCurrentSettings(record: WorkspaceRecord, projects: readonly Project[]): WorkspaceRecord {
  const served = projects.find(({ folder }) => folder === record.project.folder);
  const hosts = projects.find(({ sandbox }) => sandbox)?.sandbox?.hosts;
  const sandbox = record.project.sandbox ?? (hosts && { hosts, write: [] });
  return { ...record, project: served ?? { ...record.project, sandbox } };
}

function folderIsGone(folder: string): string {
  return `its folder ${folder} is gone. Put it back, or use /clear to start afresh.`;
}

export class Workspace {
  readonly home: Home;
  readonly threadId: string;
  /** Where the thread's commands, file tools and git run. It is null if its project has no sandbox. */
  readonly sandbox: Sandbox | null;
  readonly changes: ChangeTracker;
  #record: WorkspaceRecord;

  constructor(home: Home, threadId: string, record: WorkspaceRecord, sandbox: Sandbox | null = null) {
    this.sandbox = sandbox;
    this.home = home;
    this.threadId = threadId;
    this.#record = record;
    this.changes = new ChangeTracker(this);
  }

  get record(): WorkspaceRecord {
    return this.#record;
  }

  update(patch: Partial<WorkspaceRecord>): void {
    this.#record = { ...this.#record, ...patch };
    writeRecord(this.home, this.threadId, this.#record);
  }

  /** Returns why pi cannot work here any more, or null if it can. */
  findProblem(): string | null {
    const missing = [this.#record.project.folder, this.#record.folder].find((folder) => !existsSync(folder));
    return missing === undefined ? null : folderIsGone(missing);
  }

  async prepareFolder(warn: (cause: string) => void = () => {}): Promise<void> {
    const { worktree, folder, project } = this.#record;
    const needed = worktree ? project.folder : folder;
    if (!existsSync(needed)) throw new Error(folderIsGone(needed));
    if (worktree) await prepareWorktree(this, worktree, warn);
    // If the sandbox cannot start, the session must not open.
    await this.sandbox?.agent();
  }
}
