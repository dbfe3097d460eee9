/** The Merge button of `/diff`. */
import { FILES_LISTED } from "../../protocol/fields.ts";
import { merge } from "../git/merge.ts";
import { requireRepository } from "../git/thread-repository.ts";
import type { JobHandler } from "../pi/job-runner.ts";

export const handle: JobHandler<"merge"> = (_input, { workspace, signal, ask }) => {
  const repository = requireRepository(workspace);
  const { base } = repository.worktree;
  const confirm = async (files: readonly string[]): Promise<boolean> =>
    (await ask({ kind: "protected-merge", base, files: files.slice(0, FILES_LISTED), fileCount: files.length }))
      ?.button === "yes";
  return merge(repository, signal, confirm).finally(() => workspace.upkeep?.publish());
};
