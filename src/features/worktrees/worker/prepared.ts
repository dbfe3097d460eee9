/**
 * The prepared worktrees on disk. Each has its setup done, and waits for a new thread of its project. An install records
 * its own path, so the folder keeps its name, and the thread's id becomes a link to it.
 */
import { randomUUID } from "node:crypto";
import { existsSync, readlinkSync, renameSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import * as v from "valibot";
import { writeFileAtomic } from "../../../host/atomic-file.ts";
import type { Home } from "../../../host/home.ts";
import { deleteFolder, entriesOf, REMOVED } from "../../../host/paths.ts";
import { listRecords, readStored } from "../../../host/workspace-records.ts";
import { filesFolder, sandboxFolders } from "../../../worker/sandbox/spec.ts";

const ID = /^prepared-[\da-f]{8}$/;
const FILE_NAME = "prepared.json";

const preparedSchema = v.object({
  /** It takes the place of a thread's id in the names of its folders and its branch. */
  id: v.pipe(v.string(), v.regex(ID)),
  projectFolder: v.string(),
  commit: v.string(),
  /** Identifies everything but the commit's files on which the setup depends. */
  inputs: v.string(),
  /** What a thread would have been told while the worktree was created. */
  warnings: v.array(v.string()),
  preparedAt: v.number(),
});
export type Prepared = v.InferOutput<typeof preparedSchema>;

export function newPreparedId(): string {
  return `prepared-${randomUUID().slice(0, 8)}`;
}

/** A worktree is ready once this has been written. */
export function writePrepared(home: Home, prepared: Prepared): void {
  writeFileAtomic(join(home.worktreeState, prepared.id, FILE_NAME), JSON.stringify(prepared));
}

/** `owner` is the id of a prepared worktree, or of the thread that has taken it. */
function readPrepared(home: Home, owner: string): Prepared | null {
  try {
    return readStored(join(home.worktreeState, owner, FILE_NAME), preparedSchema);
  } catch {
    return null;
  }
}

export function listPrepared(home: Home): Prepared[] {
  return entriesOf(home.worktreeState).flatMap(({ name }) => (ID.test(name) && readPrepared(home, name)) || []);
}

/** Moves the folder with the worktree's state, which only one caller can do. Returns false for every other. */
export function claim(home: Home, id: string, to: string): boolean {
  try {
    renameSync(join(home.worktreeState, id), to);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return false;
    throw error;
  }
}

/** Does nothing if a thread has taken the worktree. */
export async function removePrepared(home: Home, id: string): Promise<void> {
  const state = join(home.worktrees, `${id}.${randomUUID()}${REMOVED}`);
  if (!claim(home, id, state)) return;
  await deleteFolder(state);
  await removeFolders(home, id);
}

async function removeFolders(home: Home, id: string): Promise<void> {
  const [path, place] = [join(home.worktrees, id), { home, threadId: id }];
  for (const file of [`${path}.incomplete`, join(home.threads, `${id}.json`)]) rmSync(file, { force: true });
  for (const folder of [path, filesFolder(place), ...Object.values(sandboxFolders(place))]) await deleteFolder(folder);
}

/** Removes what a failure or a crash has left. Call it only while no worktree is being prepared. */
export async function removeUnfinished(home: Home): Promise<void> {
  for (const { name } of entriesOf(home.worktreeState))
    if (ID.test(name) && !readPrepared(home, name)) await removePrepared(home, name);
  const unclaimed = entriesOf(home.worktrees).filter(
    ({ name }) => ID.test(name) && !existsSync(join(home.worktreeState, name)),
  );
  if (unclaimed.length === 0) return;
  // A thread that takes one first gets its state, then makes its link, and then writes its record.
  const taken = new Set([
    ...entriesOf(home.worktreeState).map(({ name }) => readPrepared(home, name)?.id),
    ...entriesOf(home.worktrees).map(
      (entry) => entry.isSymbolicLink() && readlinkSync(join(home.worktrees, entry.name)),
    ),
    ...listRecords(home).map(({ record: { worktree } }) => worktree && basename(worktree.path)),
  ]);
  for (const { name } of unclaimed) if (!taken.has(name)) await removeFolders(home, name);
}
