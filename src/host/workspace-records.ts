/** What a machine keeps about each of its threads, beside pi's session files. It outlasts `/clear`. */
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { type Home, writeFileAtomic } from "./home.ts";
import type { Project } from "./project.ts";

export interface Worktree {
  readonly path: string;
  readonly branch: string;
  /** The branch that it is merged into. */
  readonly base: string;
  /** Until it is made: the commit that it starts at, and for a fork the tree of the files as they were. */
  readonly start: string;
  readonly tree: string | null;
}

export interface WorkspaceRecord {
  readonly title: string;
  readonly project: Project;
  /** Where pi works: the project's folder, or its place in the worktree. */
  readonly folder: string;
  readonly worktree: Worktree | null;
  /** Null until the first message, and after `/clear`. */
  readonly session: number | null;
  /** What each new session of the thread starts with. */
  readonly model: { readonly provider: string; readonly id: string } | null;
  readonly thinking: string | null;
  /** In dollars, over all of its sessions. What a copied history had cost does not count. */
  readonly spent: number;
  /** In place of the project's cap, and what the cap has been raised to. */
  readonly cap: number | null;
  readonly raisedCap: number;
  /** The tools that were allowed for the whole thread. */
  readonly allowed: readonly string[];
  /** Someone answered "Not now" to trusting the project. */
  readonly isWary: boolean;
  /** In a shared folder: the files that this thread changed, and while it runs, those that were changed before. */
  readonly touched: readonly string[];
  readonly before: readonly string[] | null;
}

function fileOf(home: Home, threadId: string): string {
  return join(home.threads, `${threadId}.json`);
}

/** An empty file is what a power cut leaves of a new one. */
export function readRecord(home: Home, threadId: string): WorkspaceRecord | null {
  const file = fileOf(home, threadId);
  return statSync(file, { throwIfNoEntry: false })?.size
    ? (JSON.parse(readFileSync(file, "utf8")) as WorkspaceRecord)
    : null;
}

export function writeRecord(home: Home, threadId: string, record: WorkspaceRecord): void {
  writeFileAtomic(fileOf(home, threadId), JSON.stringify(record), false);
}

/** The most recently used first. */
export function listRecords(home: Home): { threadId: string; usedAt: number; record: WorkspaceRecord }[] {
  return (existsSync(home.threads) ? readdirSync(home.threads) : [])
    .flatMap((name) => /^(\d+)\.json$/.exec(name)?.[1] ?? [])
    .flatMap((threadId) => {
      const record = readRecord(home, threadId);
      return record ? { threadId, usedAt: statSync(fileOf(home, threadId)).mtimeMs, record } : [];
    })
    .sort((a, b) => b.usedAt - a.usedAt);
}
