/** The histories from which a thread can start: a fork, or a session that began in pi's terminal. */
import { readFileSync } from "node:fs";
import { join, relative } from "node:path";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import * as v from "valibot";
import { writeFileAtomic } from "../../../host/atomic-file.ts";
import type { Home } from "../../../host/home.ts";
import type { Project } from "../../../host/project.ts";
import { readStored, recordSchema, type WorkspaceRecord } from "../../../host/workspace-records.ts";
import type { ThreadSetup } from "../../../protocol/frames.ts";
import type { History } from "../../../worker/feature-api/session.ts";
import { readStatus, writeWorkingTree } from "../../../worker/git/changes.ts";
import { exportObjects } from "../../../worker/git/publish.ts";
import { git } from "../../../worker/git/run.ts";
import { repositoryOf } from "../../../worker/git/thread-repository.ts";
import { nameWorktree } from "../../../worker/git/worktree.ts";
import { sdk } from "../../../worker/pi/sdk.ts";
import { RecordPart } from "../../../worker/workspace/record.ts";
import { NEW_RECORD, newRecord, type Workspace } from "../../../worker/workspace/workspace.ts";
import { ownershipForFork, type Segment, type Snapshot, TurnLog } from "../../snapshots/worker/api.ts";

const lineage = new RecordPart({ forkedFrom: v.optional(v.string()) });
type Lineage = ReturnType<typeof lineage.read>;

/** The id of the thread that this one is a fork of. A fork from an earlier release does not know it. */
export function forkedFrom(record: WorkspaceRecord): string | undefined {
  return lineage.read(record).forkedFrom;
}

/**
 * If the thread has a worktree, the fork also records its files, including uncommitted changes: as they are in `earlier`,
 * or else as they are now.
 */
export async function saveFork(
  workspace: Workspace,
  id: string,
  entries: readonly SessionEntry[],
  earlier?: Snapshot,
): Promise<void> {
  const { home, threadId, record } = workspace;
  const repository = repositoryOf(workspace);
  let { worktree } = record;
  if (repository) {
    const { path } = repository;
    const start = earlier?.head ?? (await git(path, ["rev-parse", "HEAD"]));
    const tree = earlier ? null : await writeWorkingTree(path, await readStatus(path));
    // The fork is another repository, which finds these in the store that both borrow from.
    await exportObjects(repository, [start, tree ?? []].flat(), "store");
    worktree = { ...repository.worktree, start, tree, snapshot: earlier?.tree };
  }
  writeFork(home, id, { record: { ...record, worktree }, entries, threadId });
}

export function fromFork(home: Home, threadId: string, { title }: ThreadSetup, id: string): History {
  const fork = readFork(home, id);
  if (!fork) throw new Error("the history that was forked is no longer kept. Use /fork again.");
  const [record, entries] = [fork.record, fork.entries as readonly SessionEntry[]];
  const { project, model, thinking, cap, isTrustDeferred, worktree: old } = record;
  // In a shared folder, undoing the copied turns would change the files under the original thread.
  if (old && fork.threadId) {
    const segments = new TurnLog(home, fork.threadId).segments;
    const isCopied = ({ entryId, after }: Segment): boolean =>
      after !== null && entries.some((entry) => entry.id === entryId);
    new TurnLog(home, threadId).setSegments(segments.filter(isCopied));
  }
  const worktree = old && { ...old, ...nameWorktree(home, threadId) };
  const folder = old && worktree ? join(worktree.path, relative(old.path, record.folder)) : record.folder;
  const copy: WorkspaceRecord & Lineage = {
    ...NEW_RECORD,
    title,
    project,
    model,
    thinking,
    cap,
    isTrustDeferred,
    ...ownershipForFork(record),
    ...fork.fields,
    forkedFrom: fork.threadId,
    worktree,
    folder,
  };
  return { record: copy, entries };
}

/**
 * `id` comes from a person, so it is never used as a path: it is only compared with the session ids of the served
 * projects. The original session file is not modified.
 */
export function fromTerminal(
  home: Home,
  threadId: string,
  projects: readonly Project[],
  setup: ThreadSetup,
  id: string,
): History {
  for (const project of projects) {
    const path = sdk.SessionManager.findById(project.folder, id);
    if (path === undefined) continue;
    const entries = sdk.SessionManager.inMemory(
      project.folder,
      undefined,
      sdk.parseSessionEntries(readFileSync(path, "utf8")),
    ).getBranch();
    // The thread gets no worktree, because the session's uncommitted work is in the project's own folder.
    return { record: newRecord(home, threadId, project, { ...setup, worktree: false }).record, entries };
  }
  throw new Error("that session is in none of the machine's projects. Use /resume again, and pick one from the list.");
}

/** What `/fork` saves for the new thread. `entries` are pi's session entries, which only pi interprets. */
export interface Fork {
  readonly record: WorkspaceRecord;
  readonly entries: readonly unknown[];
  /** The thread that was forked. A fork from home format 1 may lack it. */
  readonly threadId?: string | undefined;
  /** More fields for the new thread's record. */
  readonly fields?: Readonly<Record<string, unknown>> | undefined;
}

const storedForkSchema = v.object({
  record: recordSchema,
  entries: v.array(v.unknown()),
  threadId: v.optional(v.string()),
  fields: v.optional(v.record(v.string(), v.unknown())),
});

function forkFile(home: Home, id: string): string {
  return join(home.forks, `${id}.json`);
}

/** `id` is the id of the fork's job. Returns null if there is no such fork. */
export function readFork(home: Home, id: string): Fork | null {
  return readStored(forkFile(home, id), storedForkSchema);
}

export function writeFork(home: Home, id: string, fork: Fork): void {
  writeFileAtomic(forkFile(home, id), JSON.stringify(fork));
}
