/** `/diff` and Review, and the summary of its changes with which a turn ends. */
import { createEvent } from "../../../protocol/events.ts";
import { defineSessionFeature, type JobHandler, type SessionScope } from "../../../worker/feature-api/session.ts";
import { displayPath } from "../../../worker/git/quoted-paths.ts";
import {
  type Change,
  changesOf,
  combineOwnChanges,
  findTurn,
  keptSegments,
  lacksSnapshots,
  listUpdates,
  type RecordedSpan,
  type SnapshotRepository,
  spansOf,
  writeChange,
} from "../../snapshots/worker/api.ts";
import { contract, events, type jobs } from "../contract.ts";
import { compareTrees, type LargeFile, listChangedFiles, totalsOf, withLargeFiles } from "./compare.ts";
import { diffResult, listActions, readCurrentWork, showWork } from "./diff-result.ts";
import { findCoveredButtons, fingerprintOf } from "./work-state.ts";

/** `/diff`: the thread's changes. */
const handleDiff: JobHandler<typeof jobs.diff> = async (_input, context) =>
  showWork(context, await readCurrentWork(context));

/** Review, and `/diff` of the last turn: what pi changed in that turn. */
const handleReview: JobHandler<typeof jobs.review> = async ({ turn }, context) => {
  const { session, workspace, signal } = context;
  const state = await readCurrentWork(context);
  const { repository, turns } = changesOf(workspace);
  const entries = findTurn(session.sessionManager.getBranch(), turn);
  if (turn && entries.length === 0)
    throw new Error("that turn was undone or cleared. /diff shows what is changed now.");
  const segments = await keptSegments(repository, turns.segments);
  if (!repository || lacksSnapshots(segments, entries, context.features.readOnlyTools))
    throw new Error("no snapshots of that turn are kept. /diff shows all of the thread's changes.");
  const spans = spansOf(segments, entries).filter(({ isJob }) => !isJob);
  const { from, to, large } = await changesOfTurn(repository, spans);
  const { files, patch } = await compareTrees((args) => repository.git(args, { signal }), from, to);

  const isCurrent = ({ path, size }: (typeof large)[number]): boolean =>
    state.large.some((now) => now.path === path && now.size === size);
  const shownLarge = large.filter(isCurrent).map(({ path }) => path);
  const isCovered = await findCoveredButtons(state, repository, await listUpdates(repository, from, to), shownLarge);
  const all = (await listActions(context, state)).filter(({ lands }) => lands !== null);
  const actions = all.filter(({ lands }) => lands === "nothing" || (lands && isCovered[lands]));
  const { summary } = state;
  const covered = { ...state, summary: { ...summary, unpushed: isCovered.push ? summary.unpushed : undefined } };
  const comparison = { files: withLargeFiles(files, large), patch };
  const result = await diffResult(context, covered, actions, comparison, { kind: "turn", spans });
  return { ...result, shown: await fingerprintOf(state), isPartial: actions.length < all.length };
};

/** Tells the thread what the turn has changed whose run has just ended. */
async function reportTurn({ session, workspace, inform }: SessionScope): Promise<void> {
  const { repository, turns } = changesOf(workspace);
  // A queued message may have begun the next turn by now.
  const branch = session.sessionManager.getBranch();
  const end = branch.findIndex(({ id }) => id === turns.segments.findLast(({ after }) => after)?.entryId);
  const entries = findTurn(branch.slice(0, end + 1));
  const turn = entries[0]?.id;
  if (!repository || !turn) return;
  const { from, to, large } = await changesOfTurn(repository, spansOf(turns.segments, entries));
  const files = withLargeFiles(await listChangedFiles((args) => repository.git(args), from, to), large);
  if (files.length > 0) inform(createEvent(events.changes, { turn, ...totalsOf(files) }));
}

export const review = defineSessionFeature(contract, {
  jobs: { diff: handleDiff, review: handleReview },
  onOpen: (open) => changesOf(open.workspace).afterChanges(() => reportTurn(open)),
});

/** What pi changed in one turn, without what jobs, pulls, other threads or people changed meanwhile. */
interface TurnChanges extends Change {
  /** The files over the snapshots' limit that it created or changed. */
  readonly large: readonly LargeFile[];
}

async function changesOfTurn(repository: SnapshotRepository, all: readonly RecordedSpan[]): Promise<TurnChanges> {
  const spans = all.filter(({ isJob }) => !isJob);
  const large = spans.flatMap(({ before, after }) => {
    const [earlier, later] =
      after.oversized.length > 0 ? [before, after].map((each) => repository.readState(each)) : [];
    return after.oversized.flatMap((path) => {
      const stamp = later?.unrecorded[displayPath(path)];
      if (stamp === undefined || stamp === earlier?.unrecorded[displayPath(path)]) return [];
      return { path, size: Number(stamp.split(":")[1]), isNew: !before.oversized.includes(path) };
    });
  });
  const [only] = spans;
  const isPlain = only && spans.length === 1 && !only.pulls?.length && !only.others?.length;
  const trees = isPlain
    ? { from: only.before.tree, to: only.after.tree }
    : await writeChange(repository, await combineOwnChanges(repository, spans));
  return { ...trees, large };
}
