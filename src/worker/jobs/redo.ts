/** Redo: takes back an undo, a revert or another redo. */
import type { Change } from "../git/restore.ts";
import type { Snapshot } from "../git/snapshots.ts";
import type { JobHandler } from "../pi/job-runner.ts";
import { earlierResult, isDoneEntry, restore } from "../pi/restoration.ts";
import { isUserMessage, textsOf } from "../undo/turns.ts";

const MOVED_ON = "The conversation has gone on since, so only the files were changed.";

export const handle: JobHandler<"redo"> = async ({ undone, onConflict, shown }, context) => {
  const { sessionManager } = context.session;
  const earlier = earlierResult(context);
  if (earlier) return earlier;
  const restoration = context.workspace.changes.turns.restorations.find(({ id }) => id === undone);
  if (!restoration) throw new Error("that is too old to take back. A thread keeps its last 20 undos, for 29 days.");
  if (restoration.state === "taken-back") throw new Error("that was already taken back.");
  const { change, states, pulls, anchorId, foreign } = restoration;
  const branch = sessionManager.getBranch();
  const at = branch.findIndex((entry) => isDoneEntry(entry, undone));
  const isAnchored = anchorId !== null && sessionManager.getEntry(anchorId) !== undefined;
  if (isAnchored && at < 0) throw new Error("a later undo went further back. Press Redo on that one first.");
  const destinationId = isAnchored && !branch.slice(at).some(isUserMessage) ? anchorId : null;
  if (destinationId === null && !change)
    throw new Error("the conversation has gone on since, and no file was changed.");
  const destination = destinationId === null ? branch : sessionManager.getBranch(destinationId);
  const shared = branch.filter((entry, index) => entry === destination[index]).length;
  if (change && (await context.workspace.changes.repository?.findMissing([change.from, change.to]))?.size)
    throw new Error("its snapshots were pruned, because the project's snapshots had grown too large.");
  const snapshotOf = (side: keyof Change): Snapshot => ({
    tree: change?.[side] ?? "",
    head: null,
    oversized: [],
    state: states?.[side],
  });
  return restore(context, {
    spans: change ? [{ before: snapshotOf("from"), after: snapshotOf("to"), foreign, pulls, isRestore: true }] : [],
    onConflict,
    target: undone,
    shown,
    destinationId,
    texts: textsOf([...destination.slice(shared), ...branch.slice(shared)]),
    notes: anchorId !== null && destinationId === null ? [MOVED_ON] : [],
    reverses: undone,
  });
};
