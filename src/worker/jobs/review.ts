/** Review, and `/diff` of the last turn: the changes between that turn's first and last snapshots. */
import { compareTrees } from "../git/compare.ts";
import { readWorkState } from "../git/diff.ts";
import { refuseTooManyNewFiles } from "../git/new-files.ts";
import { diffResult } from "../pi/diff-result.ts";
import type { JobHandler } from "../pi/job-runner.ts";
import { findTurn, lacksSnapshots, spansOf } from "../undo/turns.ts";

export const handle: JobHandler<"review"> = async ({ turn }, context) => {
  const { session, workspace, signal } = context;
  const { changes } = workspace;
  await refuseTooManyNewFiles(workspace.record.folder);
  await changes.refresh();
  const state = await readWorkState(workspace, signal);
  const entries = findTurn(session.sessionManager.getBranch(), turn);
  if (turn && entries.length === 0)
    throw new Error("that turn was undone or cleared. /diff shows what is changed now.");
  if (lacksSnapshots(changes.turns.segments, entries))
    throw new Error("no snapshots of that turn are kept. /diff shows all of the thread's changes.");
  const spans = spansOf(changes.turns.segments, entries);
  const [first, last, { repository }] = [spans[0], spans.at(-1), changes];
  const comparison =
    repository && first && last
      ? await compareTrees((args) => repository.git(args, { signal }), first.before.tree, last.after.tree)
      : { files: [], patch: "" };
  return diffResult(context, state, comparison, { kind: "turn", spans });
};
