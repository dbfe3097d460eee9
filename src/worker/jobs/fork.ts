/** `/fork`: saves a copy of the history. The edge then opens a new thread that starts from that copy. */
import { messageChoices, requireChoice } from "../pi/choices.ts";
import { saveFork } from "../pi/history-copies.ts";
import type { JobHandler } from "../pi/job-runner.ts";

export const handle: JobHandler<"fork"> = async ({ before }, { id, session, workspace }) => {
  const entries = session.sessionManager.getBranch();
  const endId = before && requireChoice(messageChoices(entries), before, "message of this session").value;
  const end = endId ? entries.findIndex((entry) => entry.id === endId) : entries.length;
  await workspace.changes.refresh();
  await saveFork(workspace, id, entries.slice(0, end));
  return { kind: "forked" };
};
