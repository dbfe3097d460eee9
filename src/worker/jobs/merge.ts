/** The Merge button of `/diff`. */
import { FILES_LISTED } from "../../protocol/fields.ts";
import { merge } from "../git/merge.ts";
import { requireRepository } from "../git/thread-repository.ts";
import type { JobHandler } from "../pi/job-runner.ts";
import { listProtectedFiles } from "../sandbox/protected-paths.ts";

export const handle: JobHandler<"merge"> = async (_input, { workspace, signal, ask }) => {
  const repository = requireRepository(workspace);
  const { base } = repository.worktree;
  const confirm = async (files: readonly string[]): Promise<boolean> =>
    (await ask({ kind: "protected-merge", base, files: files.slice(0, FILES_LISTED), fileCount: files.length }))
      ?.button === "yes";
  const protectedPaths = workspace.sandbox ? await listProtectedFiles(workspace.sandbox.spec, repository.project) : [];
  return merge(repository, { signal, protectedPaths, confirm }).finally(() => workspace.upkeep?.publish());
};
