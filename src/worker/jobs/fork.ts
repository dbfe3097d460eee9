/** `/fork`: saves a copy of the history. The edge then opens a new thread that starts from that copy. */
import { messageChoices, requireChoice } from "../pi/choices.ts";
import { saveFork } from "../pi/history-copies.ts";
import type { JobHandler } from "../pi/job-runner.ts";
import { keptSegments, lacksSnapshots, spansOf } from "../undo/turns.ts";

export const handle: JobHandler<"fork"> = async ({ before }, { id, session, workspace, inform }) => {
  const entries = session.sessionManager.getBranch();
  const endId = before && requireChoice(messageChoices(entries), before, "message of this session").value;
  const end = endId ? entries.findIndex((entry) => entry.id === endId) : entries.length;
  await workspace.changes.refresh();
  const { repository, turns } = workspace.changes;
  const [segments, later] = [await keptSegments(repository, turns.segments), entries.slice(end)];
  if (workspace.record.worktree && lacksSnapshots(segments, later))
    inform({
      kind: "warning",
      cause: "No snapshot from that time is kept, so the fork gets a later state of the files.",
    });
  await saveFork(workspace, id, entries.slice(0, end), spansOf(segments, later)[0]?.before);
  return { kind: "forked" };
};
