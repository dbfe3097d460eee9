/** Reads which branch a thread's folder is on without running git, so the answer is immediate and needs no sandbox. */
import { closeSync, constants, openSync, readSync } from "node:fs";
import { join } from "node:path";
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import { findGitLayout, gitLayoutAt } from "./layout.ts";

const HEAD_LIMIT = 1_024;

/**
 * Returns null outside a repository and on a detached HEAD. Returns undefined if only git can tell, as in a repository
 * that keeps its references in a reftable.
 */
export function readBranch({ folder, worktree }: WorkspaceRecord): string | null | undefined {
  const layout = worktree ? gitLayoutAt(worktree.path) : findGitLayout(folder);
  if (!layout) return worktree?.branch ?? null;
  const head = readStart(join(layout.gitDir, "HEAD"));
  if (/^[\da-f]{40,64}\n?$/.test(head)) return null;
  const branch = /^ref: refs\/heads\/([^\s\0]+)\n?$/.exec(head)?.[1];
  return branch === ".invalid" ? undefined : branch;
}

/** A sandboxed command may have put a link or a named pipe there. */
function readStart(file: string): string {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const bytes = Buffer.alloc(HEAD_LIMIT);
    return bytes.toString("utf8", 0, readSync(descriptor, bytes));
  } catch {
    return "";
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
