/** After a turn, tells the thread what its open pull request lacks, so that the answer can offer Update PR. */
import { createEvent } from "../../../protocol/events.ts";
import { FILES_LISTED } from "../../../protocol/fields.ts";
import type { SessionScope } from "../../../worker/feature-api/session.ts";
import { displayPath } from "../../../worker/git/quoted-paths.ts";
import { findOpenPullRequest, isFixingAlone, readFollowed } from "../../github/worker/api.ts";
import { proposeCommit } from "../../landing/worker/api.ts";
import { fingerprintOf, readCurrentWork } from "../../review/worker/api.ts";
import { events } from "../contract.ts";

const TIMEOUT_MS = 60_000;

export async function reportUnpushed(session: SessionScope): Promise<void> {
  const { workspace, inform } = session;
  if (readFollowed(workspace.home, workspace.threadId)?.state !== "open" || isFixingAlone(workspace)) return;
  const state = await readCurrentWork({ workspace, signal: AbortSignal.timeout(TIMEOUT_MS) });
  const { own, operation, summary, branch } = state;
  const { count: commitCount = 0, subjects = [] } = summary.unpushed ?? {};
  if (operation || own.length + commitCount === 0 || !findOpenPullRequest(workspace, branch)) return;
  const shown = await fingerprintOf(state);
  if (own.length > 0) await proposeCommit(session, state);
  const files = own.slice(0, FILES_LISTED).map(displayPath);
  const unpushed = { shown, files, fileCount: own.length, commitCount, subject: subjects[0] ?? "" };
  inform(createEvent(events["pull-request-lacks"], unpushed));
}
