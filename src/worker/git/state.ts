/** What git is in the middle of in a working tree, and which of its changes are a thread's. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import { gitLayoutAt } from "./layout.ts";

/** The file or folder that git keeps during each operation. */
const MARKERS = [
  ["rebase", "rebase-merge"],
  ["rebase", "rebase-apply"],
  ["merge", "MERGE_HEAD"],
  ["cherry-pick", "CHERRY_PICK_HEAD"],
  ["revert", "REVERT_HEAD"],
  ["bisect", "BISECT_LOG"],
] as const;

export function operationInProgress(root: string): (typeof MARKERS)[number][0] | null {
  const layout = gitLayoutAt(root);
  return MARKERS.find(([, name]) => layout && existsSync(join(layout.gitDir, name)))?.[0] ?? null;
}

export function describeOperation(operation: string): string {
  return `git is in the middle of a ${operation}. Ask pi to finish or abort it.`;
}

/** `path` is quoted. */
export function isOwnChange({ worktree, ownContent = {} }: WorkspaceRecord, path: string): boolean {
  return worktree !== null || Object.hasOwn(ownContent, path);
}
