/** What a machine stores about each of its threads, apart from pi's session files. A record survives `/clear`. */
import { existsSync, readdirSync, readFileSync, renameSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { SetupError } from "../protocol/settings.ts";
import { describeError } from "../protocol/text.ts";
import { writeFileAtomic } from "./atomic-file.ts";
import type { Home } from "./home.ts";
import type { Project } from "./project.ts";

export interface Worktree {
  readonly path: string;
  readonly branch: string;
  /** The branch that `branch` is merged into. It is `HEAD` for a project that was on a detached HEAD. */
  readonly base: string;
  /** The commit at which the worktree will be created. It is empty once the worktree has been created. */
  readonly start: string;
  /**
   * For a fork whose worktree is yet to be created: the git tree of the original's files, including uncommitted ones.
   */
  readonly tree: string | null;
  /** For a fork from an earlier message: the tree of the snapshot that has the original's files of that time. */
  readonly snapshot?: string | undefined;
  /** Whenever the worktree is created, it starts at `base` as that is on the remote. */
  readonly fetchesBase?: boolean | undefined;
  /** The branch that it started from, as the thread shows it. */
  readonly startedFrom?: string | undefined;
  /** It was last created at the head of an existing branch or pull request, and not at its base. */
  readonly continuesWork?: boolean | undefined;
  /** It has code of someone who cannot push to the project. That code runs only in the sandbox, and gets none of the owner's. */
  readonly isUntrusted?: boolean | undefined;
  /** It is absent once the setup has succeeded or was skipped. */
  readonly setup?: "pending" | "unfinished" | undefined;
}

/** Features store more fields in it, which they declare themselves: see worker/workspace/record.ts. */
export interface WorkspaceRecord {
  readonly title: string;
  readonly project: Project;
  /** pi's working directory: the project's folder, or the corresponding folder in the worktree. */
  readonly folder: string;
  readonly worktree: Worktree | null;
  /** The number of the current session. It is null until the first message, and after `/clear`. */
  readonly session: number | null;
  /** Each new session of the thread starts with this model and thinking level. A null means pi's default. */
  readonly model: { readonly provider: string; readonly id: string } | null;
  readonly thinking: string | null;
  /** In dollars, over all of the thread's sessions. The cost of a history that was copied into it does not count. */
  readonly spent: number;
  /** The part of `spent` that is from the last day on which it spent anything, and the time at which that day ends. */
  readonly today?: { readonly spent: number; readonly endsAt: number } | undefined;
  /** The spend cap that `/cap` set. A null means the project's cap. */
  readonly cap: number | null;
  /** The amount to which someone raised the cap after it was reached, or 0. */
  readonly raisedCap: number;
  /** The thread whose spend cap this one shares. It never changes. */
  readonly payerId?: string | undefined;
  /** The payer's run had a budget, which is used up when all threads that share its cap have spent this much in all. */
  readonly budgetLimit?: number | undefined;
  /** The tools that someone approved for the whole thread. */
  readonly approvedTools: readonly string[];
  /** Someone answered "Not now" when asked whether to trust the project. */
  readonly isTrustDeferred: boolean;
}

// The objects are loose, so that the fields of features and of later releases are kept when the record is rewritten.
export const recordSchema: v.GenericSchema<unknown, WorkspaceRecord> = v.looseObject({
  title: v.string(),
  project: v.looseObject({
    name: v.string(),
    folder: v.string(),
    worktree: v.boolean(),
    isWorktreeDefault: v.optional(v.boolean()),
    approvals: v.boolean(),
    approvalMinutes: v.number(),
    spendCap: v.number(),
    setup: v.optional(v.string()),
    check: v.optional(v.string()),
    base: v.optional(v.string()),
    sandbox: v.optional(
      v.looseObject({
        hosts: v.array(v.string()),
        write: v.array(v.string()),
        read: v.optional(v.array(v.string())),
        isDefault: v.optional(v.boolean()),
      }),
    ),
  }),
  folder: v.string(),
  worktree: v.nullable(
    v.looseObject({
      path: v.string(),
      branch: v.string(),
      base: v.string(),
      start: v.string(),
      tree: v.nullable(v.string()),
      snapshot: v.optional(v.string()),
      fetchesBase: v.optional(v.boolean()),
      startedFrom: v.optional(v.string()),
      continuesWork: v.optional(v.boolean()),
      isUntrusted: v.optional(v.boolean()),
      setup: v.optional(v.picklist(["pending", "unfinished"])),
    }),
  ),
  session: v.nullable(v.number()),
  model: v.nullable(v.looseObject({ provider: v.string(), id: v.string() })),
  thinking: v.nullable(v.string()),
  spent: v.number(),
  today: v.optional(v.object({ spent: v.number(), endsAt: v.number() })),
  cap: v.nullable(v.number()),
  raisedCap: v.number(),
  payerId: v.optional(v.string()),
  budgetLimit: v.optional(v.number()),
  approvedTools: v.array(v.string()),
  isTrustDeferred: v.boolean(),
});

function recordFile(home: Home, threadId: string): string {
  return join(home.threads, `${threadId}.json`);
}

/** An empty file counts as missing, because a power cut can leave one of a record that was not flushed. */
export function readStored<T>(file: string, schema: v.GenericSchema<unknown, T>): T | null {
  if (!statSync(file, { throwIfNoEntry: false })?.size) return null;
  const text = readFileSync(file, "utf8");
  try {
    return v.parse(schema, JSON.parse(text));
  } catch (error) {
    const field = v.isValiError(error) ? v.getDotPath(error.issues[0]) : null;
    throw new SetupError(`${file} is damaged (${field ? `${field}: ` : ""}${describeError(error)}): fix or delete it.`);
  }
}

/** Returns null if the thread has no record, and throws if its record is damaged. */
export function readRecord(home: Home, threadId: string): WorkspaceRecord | null {
  return readStored(recordFile(home, threadId), recordSchema);
}

/** A damaged record is renamed, so that a new one can be written. */
export function readRecordOrSetAside(home: Home, threadId: string): WorkspaceRecord | null {
  try {
    return readRecord(home, threadId);
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    renameSync(recordFile(home, threadId), `${recordFile(home, threadId)}.damaged`);
    return null;
  }
}

/** When the thread was last used. It is 0 if the thread has no record. */
export function recordUsedAt(home: Home, threadId: string): number {
  return statSync(recordFile(home, threadId), { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

/** The worker changes a record only through `RecordStore`. `usedAt` keeps a change that is not a use of the thread from counting as one. */
export function writeRecord(home: Home, threadId: string, record: WorkspaceRecord, usedAt?: number): void {
  const [file, text] = [recordFile(home, threadId), JSON.stringify(record)];
  // Replacing a file can take 10 ms on ext4, so an unchanged record only gets a new modification time, which says when
  // the thread was last used.
  if (existsSync(file) && readFileSync(file, "utf8") === text) utimesSync(file, new Date(), new Date());
  else writeFileAtomic(file, text, false);
  if (usedAt !== undefined) utimesSync(file, usedAt / 1000, usedAt / 1000);
}

/** The most recently used comes first. A damaged record is left out, so that it affects only its own thread. */
export function listRecords(home: Home): { threadId: string; usedAt: number; record: WorkspaceRecord }[] {
  return (existsSync(home.threads) ? readdirSync(home.threads) : [])
    .flatMap((name) => /^(\d+)\.json$/.exec(name)?.[1] ?? [])
    .flatMap((threadId) => {
      try {
        const record = readRecord(home, threadId);
        return record ? { threadId, usedAt: recordUsedAt(home, threadId), record } : [];
      } catch {
        return [];
      }
    })
    .sort((a, b) => b.usedAt - a.usedAt);
}

/** What the one writer of some of a record's fields gets. It can read all of them, and change only its own. */
export interface RecordAccess<Fields extends keyof WorkspaceRecord> {
  read(): WorkspaceRecord;
  write(patch: Partial<Pick<WorkspaceRecord, Fields>>): void;
}

/** Returns null for a damaged record too. */
export function readRecordIfIntact(home: Home, threadId: string): WorkspaceRecord | null {
  try {
    return readRecord(home, threadId);
  } catch {
    return null;
  }
}
