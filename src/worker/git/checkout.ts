/**
 * A sandboxed command cannot change `.pi`, but it can make a commit that does, and a checkout then puts that into a
 * worktree. So after a sandboxed checkout, the worktree's `.pi` may be loaded only if the project's own folder, where no
 * checkout can change it, has the same files.
 */
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { WorkspaceRecord, Worktree } from "../../host/workspace-records.ts";
import { currentSandbox, withGitInVariant } from "./confinement.ts";

/** This file is beside the worktree, where commands cannot reach it. It exists until the two folders were seen to match. */
export function unverifiedMarker({ path }: Worktree): string {
  return `${path}.unverified`;
}

/** Runs `change`, in which git may write any file of the thread's worktree. */
export async function checkOut<T>(record: WorkspaceRecord, change: () => Promise<T>): Promise<T> {
  const { worktree } = record;
  if (!worktree || !currentSandbox()) return change();
  writeFileSync(unverifiedMarker(worktree), "", { flush: true });
  try {
    return await withGitInVariant({ isCheckingOut: true }, change);
  } finally {
    if (!hasForeignPiFolder(record)) rmSync(unverifiedMarker(worktree));
  }
}

export function hasForeignPiFolder({ worktree, folder, project }: WorkspaceRecord): boolean {
  if (!worktree || !existsSync(unverifiedMarker(worktree))) return false;
  return !isContainedIn(join(folder, ".pi"), join(project.folder, ".pi"));
}

/** Whether each file at or under `path` is the same at the corresponding place under `original`. */
export function isContainedIn(path: string, original: string): boolean {
  try {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (stats?.isDirectory())
      return readdirSync(path).every((name) => isContainedIn(join(path, name), join(original, name)));
    if (stats?.isSymbolicLink()) return readlinkSync(path) === readlinkSync(original);
    return !stats || (stats.isFile() && readFileSync(path).equals(readFileSync(original)));
  } catch {
    return false;
  }
}
