/** Threads that begin with a copy of another history: a fork's, or that of a session of pi's terminal. */
import { existsSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { parseSessionEntries, type SessionEntry, SessionManager } from "@earendil-works/pi-coding-agent";
import { type Home, sessionFile, writeFileAtomic } from "../../host/home.ts";
import type { Project } from "../../host/project.ts";
import { type WorkspaceRecord, writeRecord } from "../../host/workspace-records.ts";
import type { Origin, ThreadSetup } from "../../protocol/frames.ts";
import { snapshot } from "../git/changes.ts";
import { git } from "../git/run.ts";
import { nameWorktree } from "../git/worktree.ts";
import { NEW_RECORD, newRecord, type Workspace } from "../session/workspace.ts";

interface Copy {
  readonly record: WorkspaceRecord;
  readonly entries: readonly SessionEntry[];
}

function forkFile(home: Home, id: string): string {
  return join(home.forks, `${id}.json`);
}

/** A thread with a worktree hands on its files as they are now. */
export async function keepFork(
  { home, record }: Workspace,
  id: string,
  entries: readonly SessionEntry[],
): Promise<void> {
  const { worktree: own } = record;
  const worktree = own && { ...own, start: await git(own.path, ["rev-parse", "HEAD"]), tree: await snapshot(own.path) };
  writeFileAtomic(forkFile(home, id), JSON.stringify({ record: { ...record, worktree }, entries } satisfies Copy));
}

/** Writes the thread's first session file and its record. */
export function adopt(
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
  const header = SessionManager.inMemory(record.folder).getHeader();
  const copy = SessionManager.inMemory(record.folder, undefined, [header, ...entries] as Parameters<
    typeof SessionManager.inMemory
  >[2]);
  const note = `This conversation was copied into a new thread, whose working directory is ${record.folder}. Any task that was under way goes on elsewhere: do only what you are asked from here on.`;
  copy.appendCustomMessageEntry("tiller-copy", note, false);
  const lines = [header, ...copy.getEntries()].map((entry) => `${JSON.stringify(entry)}\n`);
  writeFileAtomic(sessionFile(home, threadId, session), lines.join(""));
  writeRecord(home, threadId, { ...record, session });
  return { ...record, session };
}

function fromFork(home: Home, threadId: string, { title }: ThreadSetup, id: string): Copy {
  if (!existsSync(forkFile(home, id)))
    throw new Error("the history that was forked is no longer kept. Use /fork again.");
  const { record, entries } = JSON.parse(readFileSync(forkFile(home, id), "utf8")) as Copy;
  const { project, model, thinking, cap, isWary, worktree: old } = record;
  const worktree = old && { ...old, ...nameWorktree(home, threadId) };
  const folder = old && worktree ? join(worktree.path, relative(old.path, record.folder)) : record.folder;
  return { record: { ...NEW_RECORD, title, project, model, thinking, cap, isWary, worktree, folder }, entries };
}

/** The id is only compared with those of the served projects' sessions. The original is only read. */
function fromTerminal(
  home: Home,
  threadId: string,
  projects: readonly Project[],
  setup: ThreadSetup,
  id: string,
): Copy {
  for (const project of projects) {
    const path = SessionManager.findById(project.folder, id);
    if (path === undefined) continue;
    const entries = SessionManager.inMemory(
      project.folder,
      undefined,
      parseSessionEntries(readFileSync(path, "utf8")),
    ).getBranch();
    // Its uncommitted work is in the project's own folder.
    return { record: newRecord(home, threadId, project, { ...setup, worktree: false }).record, entries };
  }
  throw new Error("that session is in none of the machine's projects. Use /resume again, and pick one from the list.");
}
