/** Bring my changes: copies the uncommitted changes of the project's folder into the worktree. */
import { FILES_LISTED } from "../../protocol/fields.ts";
import { bringChanges } from "../git/local-changes.ts";
import { requireRepository } from "../git/thread-repository.ts";
import type { JobHandler } from "../pi/job-runner.ts";
import { listForModel } from "../session/worktree-upkeep.ts";

export const handle: JobHandler<"bring-changes"> = async ({ fingerprint }, { workspace }) => {
  await workspace.changes.refresh();
  const brought = await bringChanges(requireRepository(workspace), fingerprint);
  if ("changed" in brought) {
    workspace.upkeep?.offerLocalChanges(brought.changed);
    const cause =
      brought.changed.length > 0
        ? "other files are changed now. See the new list"
        : "the project's folder has no uncommitted changes any more";
    throw new Error(`nothing was brought, because ${cause}.`);
  }
  const { files, conflicts } = brought;
  const markers =
    conflicts.length > 0 ? ` These now have conflict markers, for you to resolve: ${listForModel(conflicts)}.` : "";
  if (files.length > 0)
    workspace.notes.push(
      `The user has brought their uncommitted changes into your clone: ${listForModel(files)}.${markers}`,
    );
  return { fileCount: files.length, conflicts: conflicts.slice(0, FILES_LISTED) };
};
