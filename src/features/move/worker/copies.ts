/** The orders that end a move. One machine keeps its copy of the thread, and the other removes its own. */
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { mkdir, rename } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { walk } from "../../../host/disk-usage.ts";
import { type Home, sessionFile } from "../../../host/home.ts";
import { deleteFolder, hasLinkAbove, inspect, isWithin, REMOVED } from "../../../host/paths.ts";
import { readRecordIfIntact } from "../../../host/workspace-records.ts";
import { repositoryOf } from "../../../worker/git/thread-repository.ts";
import { nameWorktree } from "../../../worker/git/worktree.ts";
import { removeTurnLog } from "../../snapshots/worker/api.ts";
import { movedState } from "./api.ts";
import { journalFile, listSessions } from "./history.ts";
import { IN_TERMINAL, type OrderContext } from "./order.ts";
import { arrivalNoteFile, moveFolder, readProgress, type Sent, updateProgress } from "./progress.ts";

export function keptFolder(home: Home, threadId: string, move: number): string {
  return join(home.leftBehind, `${threadId}-${move}`);
}

/** The followed pull request waits here until the machine is the owner, because its news would be lost before that. */
export function arrivedPullRequestFile(home: Home, threadId: string): string {
  return join(moveFolder(home, threadId), "pull-request.json");
}

function pullRequestFile(home: Home, threadId: string): string {
  return join(home.pullRequests, `${threadId}.json`);
}

function sessionFiles(home: Home, threadId: string): string[] {
  return listSessions(home, threadId).map((session) => sessionFile(home, threadId, session));
}

/** Removes all that the machine has of the thread, but for its attachments and caches, which expire. */
export async function removeCopy({ supervisor, threadId }: OrderContext): Promise<void> {
  const { home } = supervisor.machine;
  const { path } = nameWorktree(home, threadId);
  const removed = `${path}.${randomUUID()}${REMOVED}`;
  const files = [
    join(home.threads, `${threadId}.json`),
    ...[pullRequestFile, arrivedPullRequestFile, arrivalNoteFile, journalFile].map((fileOf) => fileOf(home, threadId)),
    ...sessionFiles(home, threadId),
  ];
  for (const file of files) rmSync(file, { force: true });
  if (inspect(path)) renameSync(path, removed);
  // If the thread took a prepared worktree, this is its link to that.
  rmSync(join(home.worktrees, threadId), { force: true });
  removeTurnLog(home, threadId);
  for (const state of movedState.valuesIn(supervisor)) await state.remove(home, threadId);
  for (const each of [removed, `${path}.incomplete`, join(home.worktreeState, threadId)]) await deleteFolder(each);
}

/** Whether someone has worked on the copy since it was packed, as in an editor or in pi's terminal. */
async function hasChangedSince(home: Home, threadId: string, { packedAt }: Sent): Promise<boolean> {
  const found = new AbortController();
  const { path } = nameWorktree(home, threadId);
  for (const root of [path, ...sessionFiles(home, threadId)])
    await walk(
      root,
      (file, stats) => {
        // `git diff` refreshes the index. Moving or removing one name of a file changes the `ctime` of its other names.
        const changedAt = stats.nlink > 1 ? stats.mtimeMs : stats.ctimeMs;
        if (!stats.isDirectory() && changedAt > packedAt && file !== join(path, ".git", "index")) found.abort();
      },
      found.signal,
    );
  return found.signal.aborted;
}

/** Removes a copy of a thread that another machine owns. What that machine did not get is moved to `home.leftBehind`. */
export async function retireCopy(context: OrderContext): Promise<void> {
  const { supervisor, threadId, move } = context;
  const { home } = supervisor.machine;
  if (!(await supervisor.endSession(threadId))) throw new Error(IN_TERMINAL);
  const [{ sent }, record] = [readProgress(home, threadId), readRecordIfIntact(home, threadId)];
  const repository = record && repositoryOf({ home, threadId, record });
  if (repository) updateProgress(home, threadId, { published: repository.state.published });
  const [{ path }, kept] = [nameWorktree(home, threadId), keptFolder(home, threadId, sent?.move ?? move)];
  const keep = async (from: string, name: string): Promise<void> => {
    if (!inspect(from)) return;
    await mkdir(dirname(join(kept, name)), { recursive: true, mode: 0o700 });
    await rename(from, join(kept, name));
  };
  if (sent && !(await hasChangedSince(home, threadId, sent))) {
    for (const name of sent.ownFiles)
      if (isWithin(join(path, name), path) && !hasLinkAbove(path, name))
        await keep(join(path, name), join("files", name));
  } else {
    for (const file of sessionFiles(home, threadId)) await keep(file, basename(file));
    await keep(path, "worktree");
    if (existsSync(kept))
      supervisor.log.warn(`A copy of a thread that has moved away had changes, and is kept in ${kept}.`);
  }
  await removeCopy(context);
  updateProgress(home, threadId, { sent: undefined, stopped: undefined });
}

function markEnded({ supervisor, threadId, move }: OrderContext): void {
  const { home } = supervisor.machine;
  updateProgress(home, threadId, { lastEnded: Math.max(move, readProgress(home, threadId).lastEnded) });
}

/** What has arrived with this move or an earlier one is now the only copy, which no `cancel` may remove. */
export function activate({ supervisor, threadId, move }: OrderContext): void {
  const { home } = supervisor.machine;
  const { arriving, lastEnded } = readProgress(home, threadId);
  if (!arriving?.report || arriving.move > move) return;
  const [arrived, followed] = [arrivedPullRequestFile(home, threadId), pullRequestFile(home, threadId)];
  mkdirSync(home.pullRequests, { recursive: true, mode: 0o700 });
  if (existsSync(arrived) && !existsSync(followed)) renameSync(arrived, followed);
  updateProgress(home, threadId, { arriving: undefined, lastEnded: Math.max(lastEnded, arriving.move) });
}

/** If the thread has come back since, `sent` is no longer that of this move. */
export async function release(context: OrderContext): Promise<void> {
  const { supervisor, threadId, move } = context;
  markEnded(context);
  if (readProgress(supervisor.machine.home, threadId).sent?.move === move) await retireCopy(context);
}

export async function cancel(context: OrderContext): Promise<void> {
  const { supervisor, threadId, move } = context;
  const { home } = supervisor.machine;
  markEnded(context);
  const { sent, arriving } = readProgress(home, threadId);
  if (sent?.move === move) updateProgress(home, threadId, { sent: undefined });
  await deleteFolder(join(moveFolder(home, threadId), "outgoing"));
  if (arriving?.move !== move) return;
  await removeCopy(context);
  await deleteFolder(join(moveFolder(home, threadId), "incoming"));
  updateProgress(home, threadId, { arriving: undefined });
}
