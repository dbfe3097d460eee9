/** Changes a thread's stored record. Each field belongs to one part, and nothing but that part can write it. */
import * as v from "valibot";
import type { Home } from "../../host/home.ts";
import { type RecordAccess, type WorkspaceRecord, type Worktree, writeRecord } from "../../host/workspace-records.ts";
import { oncePer } from "../feature-api/state.ts";
import { SharedSpend } from "./shared-spend.ts";
import { Spend } from "./spend.ts";

/** What people have chosen for the thread, and what each of its sessions starts with. */
class Preferences {
  readonly #record: PreferencesAccess;

  constructor(record: PreferencesAccess) {
    this.#record = record;
  }

  setModel({ provider, id }: NonNullable<WorkspaceRecord["model"]>): void {
    this.#record.write({ model: { provider, id } });
  }

  setThinking(thinking: string): void {
    this.#record.write({ thinking });
  }

  approveTool(name: string): void {
    this.#record.write({ approvedTools: [...this.#record.read().approvedTools, name] });
  }

  deferTrust(): void {
    this.#record.write({ isTrustDeferred: true });
  }
}

type PreferencesAccess = RecordAccess<"model" | "thinking" | "approvedTools" | "isTrustDeferred">;

/** The fields that are only known once a worktree's base has been found. */
export type WorktreeStart = Partial<Omit<Worktree, "setup">>;

/** The steps in the life of the thread's worktree. They do nothing for a thread that has none. */
export class WorktreeRecord {
  readonly #record: RecordAccess<"worktree" | "folder">;

  constructor(record: RecordAccess<"worktree" | "folder">) {
    this.#record = record;
  }

  /** The worktree is about to be created, and then needs its setup. */
  begin(start: WorktreeStart): void {
    this.#change({ ...start, setup: "pending" });
  }

  /** The worktree is about to be created at another path. */
  relocate(path: string): void {
    const { worktree, folder } = this.#record.read();
    if (worktree)
      this.#record.write({ worktree: { ...worktree, path }, folder: path + folder.slice(worktree.path.length) });
  }

  /** A worktree is only created again after it was merged and removed, and must then start at the base's new tip. */
  forgetStart(): void {
    this.#change({ start: "", tree: null, snapshot: undefined });
  }

  /** The owner trusts the worktree's code. Its setup runs again, because that may have failed for lack of a credential. */
  trust(): void {
    this.#change({ isUntrusted: undefined, setup: "pending" });
  }

  setSetup(setup: Worktree["setup"]): void {
    this.#change({ setup });
  }

  /** The worktree has moved to the latest commit of its base, on this branch. */
  follow(branch: string, { needsSetup }: { readonly needsSetup: boolean }): void {
    this.#change({ branch, continuesWork: undefined, ...(needsSetup && { setup: "pending" }) });
  }

  /** The worktree was removed. With `isOnlyOnRemote`, the next one must start from the remote's base to have its work. */
  planNext(branch: string, { isOnlyOnRemote }: { readonly isOnlyOnRemote: boolean }): void {
    this.#change({ branch, ...(isOnlyOnRemote && { fetchesBase: true }) });
  }

  #change(patch: Partial<Worktree>): void {
    const { worktree } = this.#record.read();
    if (worktree) this.#record.write({ worktree: { ...worktree, ...patch } });
  }
}

type FieldsOf<Entries extends v.ObjectEntries> = v.InferOutput<v.ObjectSchema<Entries, undefined>>;

/** Declares the fields that a feature stores in the record. Each must be optional, and none can be one of the core's. */
export class RecordPart<Entries extends v.ObjectEntries> {
  readonly names: readonly string[];
  /** If any of the fields is damaged, all of them count as absent. */
  readonly read: (record: WorkspaceRecord) => FieldsOf<Entries>;

  constructor(entries: Entries & { readonly [Field in keyof WorkspaceRecord]?: never }) {
    const schema = v.object<Entries>(entries);
    this.names = Object.keys(entries);
    this.read = oncePer((record: WorkspaceRecord) => {
      const parsed = v.safeParse(schema, record);
      return parsed.success ? parsed.output : v.parse(schema, {});
    });
  }
}

export class RecordStore {
  readonly home: Home;
  readonly threadId: string;
  readonly spend: Spend;
  readonly preferences: Preferences;
  readonly worktreeRecord: WorktreeRecord;
  readonly #usedAt: number | undefined;
  readonly #claimed = new Set<string>();
  #record: WorkspaceRecord;

  /** With `usedAt`, the changes do not count as a use of the thread, which keeps that time. */
  constructor(home: Home, threadId: string, record: WorkspaceRecord, usedAt?: number) {
    this.home = home;
    this.threadId = threadId;
    this.#record = record;
    this.#usedAt = usedAt;
    const access = { read: () => this.#record, write: (patch: Partial<WorkspaceRecord>) => this.#write(patch) };
    this.spend = new Spend(access, new SharedSpend(home, threadId));
    this.preferences = new Preferences(access);
    this.worktreeRecord = new WorktreeRecord(access);
  }

  get record(): WorkspaceRecord {
    return this.#record;
  }

  /** The project's settings have changed. That is no use of the thread, so it is stored with the next change. */
  setProject(project: WorkspaceRecord["project"]): void {
    this.#record = { ...this.#record, project };
  }

  setSession(session: number | null): void {
    this.#write({ session });
  }

  /** Returns the function that writes a feature's fields. It throws if one of them has a writer already. */
  claim<Entries extends v.ObjectEntries>({ names }: RecordPart<Entries>): (patch: Partial<FieldsOf<Entries>>) => void {
    const taken = names.find((name) => this.#claimed.has(name));
    if (taken !== undefined) throw new Error(`The field "${taken}" of a thread's record has two writers: rename one.`);
    for (const name of names) this.#claimed.add(name);
    return (patch) => this.#write(patch);
  }

  #write(patch: object): void {
    this.#record = { ...this.#record, ...patch };
    writeRecord(this.home, this.threadId, this.#record, this.#usedAt);
  }
}
