/** Starts a thread from a copy of another history: a fork, or a session that began in pi's terminal. */
import { readFileSync } from "node:fs";
import { join, relative } from "node:path";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import { type Home, sessionFile } from "../../host/home.ts";
import type { Project } from "../../host/project.ts";
import { readFork, type WorkspaceRecord, writeFork, writeRecord } from "../../host/workspace-records.ts";
import type { Origin, ThreadSetup } from "../../protocol/frames.ts";
import { readStatus, writeWorkingTree } from "../git/changes.ts";
import { exportObjects } from "../git/publish.ts";
import { git } from "../git/run.ts";
import { repositoryOf } from "../git/thread-repository.ts";
import { nameWorktree } from "../git/worktree.ts";
import { COPY_ENTRY_TYPE } from "../session/recorded-events.ts";
import { NEW_RECORD, newRecord, type Workspace } from "../session/workspace.ts";
import { sdk } from "./sdk.ts";
import type { Snapshot } from "../git/snapshots.ts";
import { type Segment, TurnLog } from "../undo/turn-log.ts";

interface History {
  readonly record: WorkspaceRecord;
  readonly entries: readonly SessionEntry[];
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

/** Writes the thread's first session file and its record, from the history that `origin` names. Returns the record. */
export function copyHistory(
  home: Home,
  threadId: string,
  projects: readonly Project[],
  setup: ThreadSetup,
  origin: Origin,
  session: number,
): WorkspaceRecord {
  const { record, entries } =
    origin.kind === "fork"
      ? fromFork(home, threadId, setup, origin.id)
      : fromTerminal(home, threadId, projects, setup, origin.id);
  const header = sdk.SessionManager.inMemory(record.folder).getHeader();
  const copy = sdk.SessionManager.inMemory(record.folder, undefined, [header, ...entries] as Parameters<
    typeof sdk.SessionManager.inMemory
  >[2]);
  const note = `This conversation was copied into a new thread, whose working directory is ${record.folder}. Any task that was under way goes on elsewhere: do only what you are asked from here on.`;
  copy.appendCustomMessageEntry(COPY_ENTRY_TYPE, note, false);
  const lines = [header, ...copy.getEntries()].map((entry) => `${JSON.stringify(entry)}\n`);
  writeFileAtomic(sessionFile(home, threadId, session), lines.join(""));
  writeRecord(home, threadId, { ...record, session });
  return { ...record, session };
}

function fromFork(home: Home, threadId: string, { title }: ThreadSetup, id: string): History {
  const fork = readFork(home, id);
  if (!fork) throw new Error("the history that was forked is no longer kept. Use /fork again.");
  const [record, entries] = [fork.record, fork.entries as readonly SessionEntry[]];
  const { project, model, thinking, cap, isTrustDeferred, ownContent, touchedPaths, worktree: old } = record;
  // In a shared folder, undoing the copied turns would change the files under the original thread.
  if (old && fork.threadId) {
    const segments = new TurnLog(home, fork.threadId).segments;
    const isCopied = ({ entryId, after }: Segment): boolean =>
      after !== null && entries.some((entry) => entry.id === entryId);
    new TurnLog(home, threadId).setSegments(segments.filter(isCopied));
  }
  const worktree = old && { ...old, ...nameWorktree(home, threadId) };
  const folder = old && worktree ? join(worktree.path, relative(old.path, record.folder)) : record.folder;
  return {
    record: {
      ...NEW_RECORD,
      title,
      project,
      model,
      thinking,
      cap,
      isTrustDeferred,
      ownContent,
      touchedPaths,
      worktree,
      folder,
    },
    entries,
  };
}

/**
 * `id` comes from a person, so it is never used as a path: it is only compared with the session ids of the served
 * projects. The original session file is not modified.
 */
function fromTerminal(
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
