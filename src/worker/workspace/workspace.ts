/** A thread's workspace: its stored record, and the folder in which pi works for it. */
import { existsSync } from "node:fs";
import * as v from "valibot";
import type { Home } from "../../host/home.ts";
import type { Project } from "../../host/project.ts";
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import type { InfoEvent } from "../../protocol/events.ts";
import type { ThreadSetup } from "../../protocol/frames.ts";
import { confineGit } from "../git/confinement.ts";
import { repositoryOf } from "../git/thread-repository.ts";
import { isWorktreeComplete, planWorktree } from "../git/worktree.ts";
import { openSandbox } from "../sandbox/open.ts";
import type { AskOwner, Sandbox } from "../sandbox/sandbox.ts";
import type { PrivateFolders } from "../sandbox/spec.ts";
import { RecordPart, RecordStore, type WorktreeStart } from "./record.ts";
import { BranchPublisher, type CheckOut, fillWorktree, placeWorktree } from "./worktree.ts";

export const NEW_RECORD = {
  session: null,
  model: null,
  thinking: null,
  spent: 0,
  cap: null,
  raisedCap: 0,
  approvedTools: [],
  isTrustDeferred: false,
} as const satisfies Partial<WorkspaceRecord>;

/** A null name selects the machine's default project. */
export function findProject(projects: readonly Project[], name: string | null): Project {
  const project = name === null ? projects[0] : projects.find((each) => each.name === name);
  if (!project)
    throw new Error(
      `the machine no longer serves the project "${name}". Start it with that folder, or use /pi in a channel. If the channel is pinned to it, use /project unpin first.`,
    );
  return project;
}

/** `isWorktreeUnavailable` is true if the message or a setting asks for a worktree, but git cannot create one. */
export function newRecord(
  home: Home,
  threadId: string,
  project: Project,
  { title, worktree, defaultsToProjectFolder }: ThreadSetup,
  base?: string,
): { record: WorkspaceRecord; isWorktreeUnavailable: boolean } {
  const isByDefault = base === undefined && worktree === null && project.isWorktreeDefault === true;
  const wantsWorktree =
    base !== undefined || (worktree ?? (project.worktree && !(isByDefault && defaultsToProjectFolder)));
  const location = wantsWorktree ? planWorktree(home, threadId, project.folder, base ?? project.base) : null;
  if (base !== undefined && !location)
    throw new Error("the project is not a git repository with a commit, so it has no base.");
  const record = { ...NEW_RECORD, title, project, ...(location ?? { folder: project.folder, worktree: null }) };
  return { record, isWorktreeUnavailable: wantsWorktree && !location && !isByDefault };
}

/**
 * Returns the record with the current settings of its project. A project that the machine no longer serves keeps its
 * own, and gets a sandbox if any served project has one.
 */
export function withCurrentSettings(record: WorkspaceRecord, projects: readonly Project[]): WorkspaceRecord {
  const served = projects.find(({ folder }) => folder === record.project.folder);
  const { read: _, ...usual } = projects.find(({ sandbox }) => sandbox)?.sandbox ?? {};
  const sandbox = record.project.sandbox ?? ("hosts" in usual ? { ...usual, write: [] } : undefined);
  return { ...record, project: served ?? { ...record.project, sandbox } };
}

function folderIsGone(folder: string): string {
  return `its folder ${folder} is gone. Put it back, or use /clear to start afresh.`;
}

/** A workspace opens before its session, so of the features' hooks it calls only these. */
interface WorktreeHooks {
  readonly chooseStart?: (workspace: Workspace) => Promise<WorktreeStart | undefined>;
  readonly supplyWorktree?: (workspace: Workspace) => Promise<CheckOut | undefined>;
  readonly onWorktreeCreated?: (workspace: Workspace) => Promise<void>;
}

interface OpenOptions {
  readonly folders: PrivateFolders;
  readonly hooks: readonly WorktreeHooks[];
  /** Without it, nothing that needs the owner's answer happens. */
  readonly ask?: AskOwner;
  readonly inform: (event: InfoEvent) => void;
}

const readOnlyPart = new RecordPart({ isReadOnly: v.optional(v.boolean()) });

export class Workspace extends RecordStore {
  /** Where the thread's commands, file tools and git run, once it is open. It is null if they run without a sandbox. */
  sandbox: Sandbox | null = null;
  /** It is null if the thread works in the project's own folder. */
  readonly publisher: BranchPublisher | null;
  /** The worktree was created when this workspace opened. */
  isWorktreeNew = false;
  /** What pi is to be told after the next result of a tool, or before the next message. */
  readonly notes: string[] = [];
  readonly #writeReadOnly = this.claim(readOnlyPart);
  inform: OpenOptions["inform"] = () => {};
  readonly warn = (cause: string): void => this.inform({ kind: "warning", cause });

  constructor(home: Home, threadId: string, record: WorkspaceRecord) {
    super(home, threadId, record);
    const repository = repositoryOf(this);
    this.publisher = repository && new BranchPublisher(repository, this.warn);
  }

  /** pi's tools cannot change a file. It is stored, because an extension can start a run before the next message says so. */
  get isReadOnly(): boolean {
    return readOnlyPart.read(this.record).isReadOnly === true;
  }

  setReadOnly(isReadOnly: boolean): void {
    this.#writeReadOnly({ isReadOnly: isReadOnly || undefined });
  }

  /** Returns the notes as one text, or "" if there are none, and forgets them. */
  takeNotes(): string {
    return this.notes.length === 0 ? "" : `About your working directory: ${this.notes.splice(0).join("\n\n")}`;
  }

  /** Where pi's tools run now. */
  get toolSandbox(): Sandbox | null {
    return this.isReadOnly && this.sandbox ? this.sandbox.readOnly : this.sandbox;
  }

  /** Returns why pi cannot work here any more, or null if it can. */
  findProblem(): string | null {
    const missing = [this.record.project.folder, this.record.folder].find((folder) => !existsSync(folder));
    return missing === undefined ? null : folderIsGone(missing);
  }

  /** Creates the worktree if it is missing, and starts the sandbox, in which this process then runs git. */
  async open(options: OpenOptions): Promise<void> {
    const { folders, hooks, ask, inform } = options;
    const { worktree, folder, project } = this.record;
    const needed = worktree ? project.folder : folder;
    if (!existsSync(needed)) throw new Error(folderIsGone(needed));
    this.inform = inform;
    const repository = repositoryOf(this);
    this.isWorktreeNew = worktree !== null && !isWorktreeComplete(worktree);
    const first = async <Result>(
      call: (hook: WorktreeHooks) => Promise<Result> | undefined,
    ): Promise<Result | undefined> => {
      let result: Result | undefined;
      for (const hook of hooks) result ??= await call(hook);
      return result;
    };
    const checkOut = repository
      ? await placeWorktree(
          this,
          repository,
          () => first((hook) => hook.chooseStart?.(this)),
          () => first((hook) => hook.supplyWorktree?.(this)),
        )
      : undefined;
    this.sandbox = await openSandbox(folders, this, ask);
    if (this.sandbox) this.sandbox.onWarning = this.warn;
    confineGit(this.sandbox);
    if (!repository) return;
    try {
      await fillWorktree(this, repository, checkOut, async () => {
        for (const hook of hooks) await hook.onWorktreeCreated?.(this);
      });
    } catch (error) {
      if (!checkOut) throw error;
      await this.sandbox?.close();
      confineGit(null);
      await this.open({ ...options, hooks: hooks.map((hook) => ({ ...hook, supplyWorktree: async () => undefined })) });
    }
  }
}
