/** The owner's answer to whether the project's ignored env files are copied into its worktrees. */
import { requireRepository } from "../git/thread-repository.ts";
import type { JobHandler } from "../pi/job-runner.ts";
import { Grants } from "../sandbox/grants.ts";
import { copyEnvFiles } from "../session/new-worktree.ts";

export const handle: JobHandler<"env-files"> = async ({ isAllowed }, { workspace, inform }) => {
  const repository = requireRepository(workspace);
  new Grants(workspace.home, repository.projectFolder).add("env-files", isAllowed ? "copy" : "skip");
  const fileCount = isAllowed ? await copyEnvFiles(repository, (cause) => inform({ kind: "warning", cause })) : 0;
  if (fileCount > 0) workspace.notes.push("The project's env files have been copied into your clone.");
  return { isAllowed, fileCount };
};
