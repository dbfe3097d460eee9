/** Removes what the worker no longer needs: old files and merged worktrees. */
import { mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Home } from "../../host/home.ts";
import { cleanUpWorktrees } from "../git/worktree.ts";

const DAY_MS = 24 * 60 * 60_000;
const FILE_RETENTION_MS = 30 * DAY_MS;

/** Cleans up now and then once a day. Returns a function that stops it. */
export function startHousekeeping(home: Home, isInUse: (threadId: string) => boolean): () => void {
  const cleanUp = (): void => {
    for (const folder of [home.files, home.forks]) removeOldFiles(folder);
    void cleanUpWorktrees(home, isInUse);
  };
  const timer = setInterval(cleanUp, DAY_MS);
  cleanUp();
  return () => clearInterval(timer);
}

function removeOldFiles(root: string): void {
  mkdirSync(root, { recursive: true });
  for (const entry of readdirSync(root, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    if (entry.isFile() && Date.now() - statSync(path).mtimeMs > FILE_RETENTION_MS) rmSync(path);
  }
}
