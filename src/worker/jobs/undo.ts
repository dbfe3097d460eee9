/** `/undo`: takes back the files and the conversation from one message on. */
import type { Span } from "../git/snapshots.ts";
import { syncFromProject } from "../git/sync.ts";
import { repositoryOf } from "../git/thread-repository.ts";
import { messageChoices, requireChoice } from "../pi/choices.ts";
import type { JobHandler } from "../pi/job-runner.ts";
import { earlierResult, restore } from "../pi/restoration.ts";
import type { Workspace } from "../session/workspace.ts";
import { findTurn, keptSegments, lacksSnapshots, spansOf, textsOf } from "../undo/turns.ts";

export const handle: JobHandler<"undo"> = async ({ to, onConflict, shown }, context) => {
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
  await workspace.changes.refresh();
  const worktree = repositoryOf(workspace);
  const segments = await keptSegments(workspace.changes.repository, workspace.changes.turns.segments);
  const spans = spansOf(segments, entries);
  // The user may have merged the turn's commits since.
  if (worktree && spans.some(({ before, after }) => before.head !== after.head)) await syncFromProject(worktree);
  const notes = describeLimits(workspace, lacksSnapshots(segments, entries), spans);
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

function describeLimits({ changes }: Workspace, lacksSome: boolean, spans: readonly Span[]): string[] {
  if (!changes.repository) return ["This folder is not a git repository, so only the conversation was undone."];
  const commit = spans.findLast(({ before, after }) => !before.state && before.head !== after.head)?.after.head;
  return [
    lacksSome && "Some of this has no snapshot, so its changes to files stay. Snapshots are kept for up to 29 days.",
    commit && `The turn's snapshots do not have git's state, so git stays at ${commit.slice(0, 7)}.`,
    spans.length > 0 && "Nothing outside the folder is taken back.",
  ].filter((note) => typeof note === "string");
}
