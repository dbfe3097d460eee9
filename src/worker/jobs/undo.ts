/** `/undo`: takes back the files and the conversation from one message on. */
import type { Span } from "../git/restore-plan.ts";
import { messageChoices, requireChoice } from "../pi/choices.ts";
import type { JobHandler } from "../pi/job-runner.ts";
import { earlierResult, restore } from "../pi/restoration.ts";
import type { SessionEntry } from "../session/recorded-events.ts";
import type { Workspace } from "../session/workspace.ts";
import { findTurn, lacksSnapshots, spansOf, textsOf } from "../undo/turns.ts";

export const handle: JobHandler<"undo"> = async ({ to, onConflict }, context) => {
  const { session, workspace } = context;
  const earlier = earlierResult(context);
  if (earlier) return earlier;
  const branch = session.sessionManager.getBranch();
  const choices = messageChoices(branch);
  if (onConflict !== "ask" && !choices.some(({ value }) => value === to))
    throw new Error("that turn is already undone.");
  const firstId = to ? requireChoice(choices, to, "message of this session").value : findTurn(branch)[0]?.id;
  if (firstId === undefined) throw new Error("this session has no turn left to undo.");
  const entries = branch.slice(branch.findIndex(({ id }) => id === firstId));
  await workspace.changes.refresh();
  const spans = spansOf(workspace.changes.turns.segments, entries);
  const notes = describeLimits(workspace, entries, spans);
  return restore(context, {
    spans,
    onConflict,
    target: firstId,
    destinationId: firstId,
    texts: textsOf(entries),
    notes,
  });
};

function describeLimits(
  { changes, record }: Workspace,
  entries: readonly SessionEntry[],
  spans: readonly Span[],
): string[] {
  if (!changes.repository) return ["This folder is not a git repository, so only the conversation was undone."];
  const commit = spans.findLast(({ before, after }) => before.head !== after.head)?.after.head;
  return [
    lacksSnapshots(changes.turns.segments, entries) &&
      "Some of this has no snapshot, so its changes to files stay. Snapshots are kept for 29 days.",
    commit && `pi committed or switched branches, and git stays as it left it, at ${commit.slice(0, 7)}.`,
    spans.length > 0 && "Not taken back: ignored files, commits, pushes, and anything outside the folder.",
    spans.length > 0 &&
      !record.worktree &&
      "In a shared folder, a hand edit made during the run cannot be told from pi's. Redo restores it.",
  ].filter((note) => typeof note === "string");
}
