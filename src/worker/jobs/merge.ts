/** The Merge button of `/diff`. */
import { FILES_LISTED } from "../../protocol/fields.ts";
import { merge } from "../git/merge.ts";
import { isAncestor } from "../git/run.ts";
import { requireRepository } from "../git/thread-repository.ts";
import type { JobHandler } from "../pi/job-runner.ts";
import { readCurrentWork, showIfChanged } from "../pi/landing.ts";
import { listProtectedFiles } from "../sandbox/protected-paths.ts";

export const handle: JobHandler<"merge"> = async ({ shown }, context) => {
  const { workspace, signal, ask } = context;
  const repository = requireRepository(workspace);
  const state = await readCurrentWork(context);
  const isMerged =
    state.own.length === 0 &&
    (await isAncestor(state.root, state.head, repository.state.givenRefs[repository.baseRef] ?? ""));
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
