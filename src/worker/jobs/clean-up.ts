/** Clean up: removes the worktree and its branch. The supervisor then closes the session, which has lost its folder. */
import { readFollowed } from "../../host/followed-pull-requests.ts";
import { fetchBranch, remoteFor } from "../git/remotes.ts";
import { nameWorktree } from "../git/worktree.ts";
import { removeWorktree } from "../git/worktree-removal.ts";
import type { JobHandler } from "../pi/job-runner.ts";

export const handle: JobHandler<"clean-up"> = async (_input, { workspace, signal }) => {
  const { home, threadId, record } = workspace;
  const { worktree, project } = record;
  if (!worktree) throw new Error("this thread has no worktree.");
  const { branch, base, path } = worktree;
  const remote = await remoteFor(project.folder, base);
  // Without the fetch, the last state that is known decides whether the work is merged.
  if (remote !== null) await fetchBranch(project.folder, remote, base, signal).catch(() => {});
  await workspace.changes.refresh();
  const followed = readFollowed(home, threadId);
  const obstacle = await removeWorktree(record, () => false, followed?.state === "merged" ? followed.head : undefined);
  if (obstacle !== null) throw new Error(`nothing was removed, because ${obstacle} The worktree is ${path}.`);
  process.chdir(project.folder);
  // The remote may still have the old branch, to which new work could not be pushed after a squash merge.
  const next = `${nameWorktree(home, threadId).branch}-${Number(/-(\d+)$/.exec(branch)?.[1] ?? 1) + 1}`;
  workspace.update({ worktree: { ...worktree, branch: next, fetchesBase: true } });
  // The turns so far belong to files that are gone.
  workspace.changes.turns.setSegments([]);
  workspace.changes.turns.setRestorations([]);
  return { branch };
};
