/** Whether pi is working for Keep it green, with nobody to judge what it reads. This outlasts a crash of the session. */
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { writeFileAtomic } from "../../../host/atomic-file.ts";
import type { ThreadPlace } from "../../../worker/git/thread-repository.ts";

function markerOf({ home, threadId }: ThreadPlace): string {
  return join(home.worktreeState, threadId, "fixing-alone");
}

export function isFixingAlone(place: ThreadPlace): boolean {
  return existsSync(markerOf(place));
}

export function setFixingAlone(place: ThreadPlace, isAlone: boolean): void {
  if (isAlone) writeFileAtomic(markerOf(place), "");
  else rmSync(markerOf(place), { force: true });
}
