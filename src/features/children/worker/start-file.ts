/**
 * The file with the tree at which a child or a fork began, and the commit of its base that it then had. It is removed
 * with the worktree, and is empty until those are known.
 */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { writeFileAtomic } from "../../../host/atomic-file.ts";
import type { Home } from "../../../host/home.ts";
import { OBJECT_ID } from "../../../worker/git/publish.ts";
import type { MovedState } from "../../move/worker/api.ts";

export function startFile({ stateFolder }: { readonly stateFolder: string }): string {
  return join(stateFolder, "start-tree");
}

function startFileOf(home: Home, threadId: string): string {
  return startFile({ stateFolder: join(home.worktreeState, threadId) });
}

function idsIn(text: string): string[] {
  const ids = text.split(" ");
  return ids.every((id) => OBJECT_ID.test(id)) ? ids : [];
}

function readIds(file: string): string[] {
  return existsSync(file) ? idsIn(readFileSync(file, "utf8")) : [];
}

/** Without it, a fork that has moved would count all that its parent had changed before the fork as its own work. */
export const movedStart: MovedState = {
  name: "start-tree",
  read: async (home, threadId) => readIds(startFileOf(home, threadId)).join(" "),
  listObjects: (repository) => readIds(startFile(repository)),
  async write(home, threadId, text) {
    if (idsIn(text).length > 0) writeFileAtomic(startFileOf(home, threadId), text);
  },
  remove: () => {},
};
