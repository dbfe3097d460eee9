/** Revert file: takes back what a review shows of one file. */
import type { JobResult } from "../../protocol/jobs.ts";
import { restoreFromCommit } from "../git/revert.ts";
import { writeModes } from "../git/file-state.ts";
import { isObstructed } from "../git/restore-plan.ts";
import { listUpdates, listVersions } from "../git/versions.ts";
import { writeChange } from "../git/restore.ts";
import { takeSnapshot } from "../git/snapshots.ts";
import { displayPath } from "../git/quoted-paths.ts";
import { isOwnChange } from "../git/state.ts";
import type { JobContext, JobHandler } from "../pi/job-runner.ts";
import { complete, earlierResult, restore, toResult } from "../pi/restoration.ts";
import { readReview, type ReviewedFile } from "../review/store.ts";
import type { Restoration } from "../undo/turn-log.ts";

export const handle: JobHandler<"revert"> = async ({ review, file: index }, context) => {
  const { home, threadId } = context.workspace;
  const { source, files } = readReview(home, threadId, review);
  const file = files[index];
  if (!file) throw new Error("that diff has no such file. Use /diff again.");
  const earlier = earlierResult(context);
  if (earlier) return earlier;
  if (source.kind === "commit") return revertToCommit(context, source.commit, file);
  const spans = source.spans.map((span) => ({ ...span, paths: file.paths }));
  return restore(context, {
    spans,
    onConflict: "ask",
    target: "",
    shown: "",
    destinationId: null,
    texts: [],
    notes: [],
  });
};

/** git writes the file, so that its filters and line endings apply. The snapshots around that let it be taken back. */
function revertToCommit(context: JobContext, commit: string, file: ReviewedFile): Promise<JobResult<"revert">> {
  const { id, session, workspace } = context;
  const { paths } = file;
  return workspace.changes.edit(async (folder) => {
    if (!folder) throw new Error("this folder is no longer a git repository.");
    const { repository, worktree, current, state } = folder;
    if (paths.some((path) => current.oversized.includes(path)))
      throw new Error("the file is over 10 MiB, so a revert could not be taken back. Ask pi to revert it.");
    const saved = await listVersions(repository, current.tree);
    const replaceable = new Set(paths.filter((path) => saved.has(path)).map(displayPath));
    if (
      !file.isSubmodule &&
      paths.some((path) => !saved.has(path) && isObstructed(repository.root, displayPath(path), replaceable))
    )
      throw new Error("an ignored file or something else is in the way, and would be lost. Ask pi to move it.");
    const mayChange = paths.every((path) => isOwnChange(workspace.record, path));
    if (!(await restoreFromCommit(repository.root, commit, file, mayChange)))
      return { kind: "conflict", target: "", files: [file.change.path], fileCount: 1 };
    await writeModes(repository.root, paths.map(displayPath), state.modes);
    const { snapshot } = await takeSnapshot(repository, worktree);
    const updates = (await listUpdates(repository, current.tree, snapshot.tree)).filter(({ path }) =>
      paths.includes(path),
    );
    const change = updates.length > 0 ? await writeChange(repository, updates) : null;
    for (const tree of Object.values({ ...change })) repository.keep(workspace.threadId, tree);
    const files = updates.map(
      ({ path, to }) => ({ path: displayPath(path), how: to ? "restored" : "deleted" }) as const,
    );
    const outcome = { messageCount: 0, firstText: "", files, gitChanges: [], remarks: [], notes: [] };
    const states = { from: current.state ?? "", to: snapshot.state ?? "" };
    const restoration: Restoration = { at: Date.now(), id, state: "applying", change, states, anchorId: null, outcome };
    complete(session, workspace.changes.turns, restoration);
    return toResult(context, restoration);
  });
}
