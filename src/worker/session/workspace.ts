/** One thread's record, kept up to date, and the folder that it names. */
import { existsSync } from "node:fs";
import type { Home } from "../../host/home.ts";
import type { Project } from "../../host/project.ts";
import { type WorkspaceRecord, writeRecord } from "../../host/workspace-records.ts";
import type { ThreadSetup } from "../../protocol/frames.ts";
import { changedPaths } from "../git/changes.ts";
import { ensureWorktree, planWorktree } from "../git/worktree.ts";
import { sharedByFolder } from "../git/shared-calls.ts";

export const NEW_RECORD = {
  session: null,
  model: null,
  thinking: null,
  spent: 0,
  cap: null,
  raisedCap: 0,
  allowed: [],
  isWary: false,
  touched: [],
  before: null,
} as const satisfies Partial<WorkspaceRecord>;

export function projectFor(projects: readonly Project[], name: string | null): Project {
  const project = name === null ? projects[0] : projects.find((each) => each.name === name);
  if (!project)
    throw new Error(
      `the machine no longer serves the project "${name}". Start it with that folder, or use /pi in a channel.`,
    );
  return project;
}

/** `isShortOfAWorktree`: one was wanted, and git cannot make it. */
export function newRecord(
  home: Home,
  threadId: string,
  project: Project,
  { title, worktree }: ThreadSetup,
): { record: WorkspaceRecord; isShortOfAWorktree: boolean } {
  const isWanted = worktree ?? project.worktree;
  const placed = isWanted ? planWorktree(home, threadId, project.folder) : null;
  const record = { ...NEW_RECORD, title, project, ...(placed ?? { folder: project.folder, worktree: null }) };
  return { record, isShortOfAWorktree: isWanted && !placed };
}

const changedIn = sharedByFolder(changedPaths);

export class Workspace {
  readonly home: Home;
  readonly threadId: string;
  #record: WorkspaceRecord;
  /** Looks at the folder are taken in order. */
  #looking: Promise<void> = Promise.resolve();
  #isWatching = false;

  constructor(home: Home, threadId: string, record: WorkspaceRecord) {
    this.home = home;
    this.threadId = threadId;
    this.#record = record;
  }

  get record(): WorkspaceRecord {
    return this.#record;
  }

  /** 0 if there is none. */
  get cap(): number {
    const { cap, raisedCap, project } = this.#record;
    const own = cap ?? project.spendCap;
    return own > 0 ? Math.max(own, raisedCap) : 0;
  }

  get isAtCap(): boolean {
    return this.cap > 0 && this.#record.spent >= this.cap;
  }

  update(patch: Partial<WorkspaceRecord>): void {
    this.#record = { ...this.#record, ...patch };
    writeRecord(this.home, this.threadId, this.#record);
  }

  async prepareFolder(): Promise<void> {
    const { worktree, folder, project } = this.#record;
    const needed = worktree ? project.folder : folder;
    if (!existsSync(needed))
      throw new Error(`its folder ${needed} is gone. Put it back, or use /clear to start afresh.`);
    await ensureWorktree(this.#record);
    // If it is ever made again, that is after a merge, and from the base as it is then.
    if (worktree?.start) this.update({ worktree: { ...worktree, start: "", tree: null } });
  }

  /** Before a run's first tool that can write. After a crash, the look from before the cut-off run stands. */
  beforeWriting(): Promise<void> {
    if (this.#isWatching) return this.#looking;
    this.#isWatching = true;
    return this.#look((changed) => ({
      before: this.#record.before ?? changed.filter((path) => !this.#record.touched.includes(path)),
    }));
  }

  /** In a shared folder, a thread's own files are those that became changed during its runs. */
  noteTouched(isRunOver: boolean): Promise<void> {
    if (isRunOver && !this.#isWatching) return this.#looking;
    if (isRunOver) this.#isWatching = false;
    return this.#look((changed) => {
      const { before, touched } = this.#record;
      const others = new Set(before);
      return {
        touched: changed.filter((path) => (before ? !others.has(path) : touched.includes(path))),
        before: isRunOver ? null : before,
      };
    });
  }

  #look(patchFor: (changed: string[]) => Partial<WorkspaceRecord>): Promise<void> {
    if (this.#record.worktree) return this.#looking;
    // A folder that is no repository has nothing to tell.
    const look = async (): Promise<void> => this.update(patchFor(await changedIn(this.#record.folder)));
    return (this.#looking = this.#looking.then(look).catch(() => {}));
  }
}
