/** Review, and `/diff` of the last turn: what pi changed in that turn. */
import { compareTrees, withLargeFiles } from "../git/compare.ts";
import { findCoveredButtons, fingerprintOf } from "../git/shown.ts";
import { listUpdates } from "../git/versions.ts";
import { diffResult } from "../pi/diff-result.ts";
import type { JobHandler } from "../pi/job-runner.ts";
import { readCurrentWork } from "../pi/landing.ts";
import { changesOfTurn } from "../undo/turn-trees.ts";
import { findTurn, keptSegments, lacksSnapshots, spansOf } from "../undo/turns.ts";

export const handle: JobHandler<"review"> = async ({ turn }, context) => {
  const { session, workspace, signal } = context;
  const state = await readCurrentWork(context);
  const { repository, turns } = workspace.changes;
  const entries = findTurn(session.sessionManager.getBranch(), turn);
  if (turn && entries.length === 0)
    throw new Error("that turn was undone or cleared. /diff shows what is changed now.");
  const segments = await keptSegments(repository, turns.segments);
  if (!repository || lacksSnapshots(segments, entries))
    throw new Error("no snapshots of that turn are kept. /diff shows all of the thread's changes.");
  const spans = spansOf(segments, entries).filter(({ isJob }) => !isJob);
  const { from, to, large } = await changesOfTurn(repository, spans);
  const { files, patch } = await compareTrees((args) => repository.git(args, { signal }), from, to);

  const isCurrent = ({ path, size }: (typeof large)[number]): boolean =>
    state.large.some((now) => now.path === path && now.size === size);
  const shownLarge = large.filter(isCurrent).map(({ path }) => path);
  const isCovered = await findCoveredButtons(state, repository, await listUpdates(repository, from, to), shownLarge);
  const { summary } = state;
  const offers = summary.offers.filter((offer) => isCovered[offer]);
  const covered = {
    ...state,
    canOpenPullRequest: state.canOpenPullRequest && isCovered.push,
    summary: { ...summary, offers, isMerging: false, unpushed: isCovered.push ? summary.unpushed : undefined },
  };
  const result = await diffResult(
    context,
    covered,
    { files: withLargeFiles(files, large), patch },
    { kind: "turn", spans },
  );
  return { ...result, shown: await fingerprintOf(state), isPartial: offers.length < summary.offers.length };
};
