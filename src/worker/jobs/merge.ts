/** The Merge button of `/diff`. */
import { FILES_LISTED } from "../../protocol/fields.ts";
import { merge } from "../git/merge.ts";
import { requireRepository } from "../git/thread-repository.ts";
import type { JobHandler } from "../pi/job-runner.ts";
import { readCurrentWork, showIfChanged } from "../pi/landing.ts";
import { listProtectedFiles } from "../sandbox/protected-paths.ts";

export const handle: JobHandler<"merge"> = async ({ shown }, context) => {
  const { workspace, signal, ask } = context;
  const repository = requireRepository(workspace);
  const state = await readCurrentWork(context);
  // A second press finds the branch as its Merge left it.
  const isMerged = state.own.length === 0 && state.head === repository.state.merged && state.from === state.head;
  const changed = isMerged ? null : await showIfChanged(context, state, shown);
  if (changed) return changed;
  const { base } = repository.worktree;
  const confirm = async (files: readonly string[]): Promise<boolean> =>
    (await ask({ kind: "protected-merge", base, files: files.slice(0, FILES_LISTED), fileCount: files.length }))
      ?.button === "yes";
  const protectedPaths = workspace.sandbox ? await listProtectedFiles(workspace.sandbox.spec, repository.project) : [];
  const result = await workspace.changes
    .trackJob(() => merge(repository, { signal, head: state.head, protectedPaths, confirm }))
    .finally(() => workspace.upkeep?.publish());
  return result.kind === "merged" ? { ...result, remote: state.remote ?? undefined } : result;
};
