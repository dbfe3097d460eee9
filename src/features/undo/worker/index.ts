/** `/undo` and Redo: which turns they take back or bring back. */
import { defineSessionFeature, type JobHandler } from "../../../worker/feature-api/session.ts";
import { syncFromProject } from "../../../worker/git/git-folder.ts";
import { repositoryOf } from "../../../worker/git/thread-repository.ts";
import { messageChoices, requireChoice } from "../../../worker/pi/choices.ts";
import { isSystemMessage, type SessionEntry, textOf } from "../../../worker/session/recorded-events.ts";
import type { Workspace } from "../../../worker/workspace/workspace.ts";
import {
  type Change,
  changesOf,
  findTurn,
  isUserMessage,
  keptSegments,
  lacksSnapshots,
  type Snapshot,
  type Span,
  spansOf,
} from "../../snapshots/worker/api.ts";
import { contract, type jobs } from "../contract.ts";
import { earlierResult, isDoneEntry, recoverRestoration, restore } from "./restoration.ts";
import { handleRevert } from "./revert.ts";

/** `/undo`: takes back the files and the conversation from one message on. */
const handleUndo: JobHandler<typeof jobs.undo> = async ({ to, onConflict, shown }, context) => {
  const { session, workspace } = context;
  const earlier = earlierResult(context);
  if (earlier) return earlier;
  const branch = session.sessionManager.getBranch();
  const choices = messageChoices(branch);
  if ((onConflict !== "ask" || shown !== "") && !choices.some(({ value }) => value === to))
    throw new Error("that turn is already undone.");
  const firstId = to ? requireChoice(choices, to, "message of this session").value : findTurn(branch)[0]?.id;
  if (firstId === undefined) throw new Error("this session has no turn left to undo.");
  const entries = branch.slice(branch.findIndex(({ id }) => id === firstId));
  await changesOf(workspace).refresh();
  const worktree = repositoryOf(workspace);
  const segments = await keptSegments(changesOf(workspace).repository, changesOf(workspace).turns.segments);
  const spans = spansOf(segments, entries);
  // The user may have merged the turn's commits since.
  if (worktree && spans.some(({ before, after }) => before.head !== after.head)) await syncFromProject(worktree);
  const notes = describeLimits(workspace, lacksSnapshots(segments, entries, context.features.readOnlyTools), spans);
  return restore(context, {
    spans,
    onConflict,
    target: firstId,
    shown,
    needsConfirmation: !worktree,
    destinationId: firstId,
    texts: textsOf(entries),
    notes,
  });
};

function describeLimits(workspace: Workspace, lacksSome: boolean, spans: readonly Span[]): string[] {
  if (!changesOf(workspace).repository)
    return ["This folder is not a git repository, so only the conversation was undone."];
  const commit = spans.findLast(({ before, after }) => !before.state && before.head !== after.head)?.after.head;
  return [
    lacksSome && "Some of this has no snapshot, so its changes to files stay. Snapshots are kept for up to 29 days.",
    commit && `The turn's snapshots do not have git's state, so git stays at ${commit.slice(0, 7)}.`,
    spans.length > 0 && "Nothing outside the folder is taken back.",
  ].filter((note) => typeof note === "string");
}

const MOVED_ON = "The conversation has gone on since, so only the files were changed.";

/** Redo: takes back an undo, a revert or another redo. */
const handleRedo: JobHandler<typeof jobs.redo> = async ({ undone, onConflict, shown }, context) => {
  const { sessionManager } = context.session;
  const earlier = earlierResult(context);
  if (earlier) return earlier;
  const restoration = changesOf(context.workspace).turns.restorations.find(({ id }) => id === undone);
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
  if (change && (await changesOf(context.workspace).repository?.findMissing([change.from, change.to]))?.size)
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

/** The texts of the messages that people sent. */
function textsOf(entries: readonly SessionEntry[]): string[] {
  return entries.flatMap((entry) =>
    entry.type === "message" && entry.message.role === "user" && !isSystemMessage(entry) ? textOf(entry.message) : [],
  );
}

export const undo = defineSessionFeature(contract, {
  jobs: { undo: handleUndo, redo: handleRedo, revert: handleRevert },
  onOpen: recoverRestoration,
});
