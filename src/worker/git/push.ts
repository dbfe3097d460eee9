/** Pushes the current branch, and says what that leaves out. */
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import type { JobResult } from "../../protocol/jobs.ts";
import { readStatus } from "./changes.ts";
import { currentSandbox } from "./confinement.ts";
import { gitOutside } from "./outside.ts";
import { rootOf } from "./run.ts";
import { isOwnChange } from "./state.ts";
import { remoteFor } from "./remotes.ts";

export async function push(
  record: WorkspaceRecord,
  signal: AbortSignal,
  onStderr?: (text: string) => void,
): Promise<JobResult<"push">> {
  const { folder, worktree } = record;
  const { changed } = await readStatus(await rootOf(folder));
  const branch = await gitOutside(folder, ["branch", "--show-current"]);
  if (branch === "") throw new Error("the folder is on no branch. Ask pi to switch to one.");
  const remote = await remoteFor(folder, branch);
  if (remote === null) throw new Error("the repository has no remote. Ask pi to add one.");
  // Setting the upstream rewrites git's configuration, which would restart the sandboxes of the project's other threads.
  const flags = worktree && !currentSandbox() ? ["--set-upstream"] : [];
  const report = await gitOutside(folder, ["push", "--porcelain", ...flags, "--", remote, `refs/heads/${branch}`], {
    signal,
    onStderr,
  });
  const left = changed.filter((path) => isOwnChange(record, path)).length;
  return { kind: "pushed", remote, branch, left, isUnchanged: /^=\t/m.test(report) };
}
