/** Warns a thread when its run starts in a folder in which another thread has a run in progress. */
import type { InfoEvent } from "../../protocol/events.ts";
import { isSessionBusy } from "../../protocol/steering.ts";
import type { Workspace } from "../session/workspace.ts";
import type { WorkerContext } from "./worker-context.ts";

/** Returns the function to call at the start of each run. It warns about each other thread only once. */
export function createSharedFolderCheck(
  { openSessions }: WorkerContext,
  workspace: Workspace,
  emit: (event: InfoEvent) => void,
): () => void {
  const warnedAbout = new Set<string>();
  return () => {
    for (const [otherThreadId, { session, folder }] of openSessions) {
      if (otherThreadId === workspace.threadId || folder !== workspace.record.folder || !isSessionBusy(session))
        continue;
      if (!warnedAbout.has(otherThreadId)) emit({ kind: "folder-shared", otherThreadId });
      warnedAbout.add(otherThreadId);
      return;
    }
  };
}
