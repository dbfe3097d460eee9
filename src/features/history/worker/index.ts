/** `/compact`, `/export`, `/fork` and `/resume`. */
import { describeError } from "../../../protocol/text.ts";
import { defineSessionFeature, type JobHandler, type QueryContext } from "../../../worker/feature-api/session.ts";
import { createChoice, messageChoices, requireChoice } from "../../../worker/pi/choices.ts";
import { sdk } from "../../../worker/pi/sdk.ts";
import { describeRejection } from "../../../worker/session/endings.ts";
import type { FullChoice } from "../../../worker/session/ipc.ts";
import { resolveLocalLinks } from "../../../worker/session/local-links.ts";
import { changesOf, keptSegments, lacksSnapshots, spansOf } from "../../snapshots/worker/api.ts";
import { contract, type jobs } from "../contract.ts";
import { fromFork, fromTerminal, saveFork } from "./copies.ts";
import { exportPage } from "./export-page.ts";

/** `/compact`: has pi replace the older part of the session's history with a summary. */
const handleCompact: JobHandler<typeof jobs.compact> = async ({ instructions }, { session }) => {
  const { tokensBefore } = await session.compact(instructions || undefined).catch((error: unknown) => {
    throw new Error(describeRejection(describeError(error)), { cause: error });
  });
  return { kind: "compacted", tokens: Math.round(tokensBefore) };
};

/** `/export`: uploads the session as an HTML page. */
const handleExport: JobHandler<typeof jobs.export> = async (_input, { session, uploadFile }) => ({
  kind: "exported",
  upload: await uploadFile("session.html", await exportPage(session)),
});

/** `/fork`: saves a copy of the history. The edge then opens a new thread that starts from that copy. */
const handleFork: JobHandler<typeof jobs.fork> = async ({ before }, { id, session, workspace, features, inform }) => {
  const entries = session.sessionManager.getBranch();
  const endId = before && requireChoice(messageChoices(entries), before, "message of this session").value;
  const end = endId ? entries.findIndex((entry) => entry.id === endId) : entries.length;
  await changesOf(workspace).refresh();
  const { repository, turns } = changesOf(workspace);
  const [segments, later] = [await keptSegments(repository, turns.segments), entries.slice(end)];
  if (workspace.record.worktree && lacksSnapshots(segments, later, features.readOnlyTools))
    inform({
      kind: "warning",
      cause: "No snapshot from that time is kept, so the fork gets a later state of the files.",
    });
  await saveFork(workspace, id, entries.slice(0, end), spansOf(segments, later)[0]?.before);
  return { kind: "forked" };
};

/** Summarises the history that a forked or resumed thread starts with. The driver has already opened the session. */
const handleOpen: JobHandler<typeof jobs.open> = (_input, { session, workspace }) => ({
  kind: "opened",
  messages: session.messages.filter(({ role }) => role === "user" || role === "assistant").length,
  lastAnswer: resolveLocalLinks(session.getLastAssistantText() ?? "", workspace.record.folder).text,
});

/** Lists the sessions that began in pi's terminal, in all of the machine's projects, the most recent first. */
async function terminalSessions({ projects }: QueryContext): Promise<FullChoice[]> {
  const lists = projects.map(async (project) =>
    (await sdk.SessionManager.list(project.folder)).map((info) => ({ ...info, project })),
  );
  return (await Promise.all(lists))
    .flat()
    .sort((a, b) => b.modified.getTime() - a.modified.getTime())
    .map(({ id, name, firstMessage, modified, project }) =>
      createChoice(`${project.name}, ${modified.toISOString().slice(0, 10)}: ${name ?? firstMessage}`, id),
    );
}

export const history = defineSessionFeature(contract, {
  jobs: { compact: handleCompact, export: handleExport, fork: handleFork, open: handleOpen },
  queries: { sessions: (_input, context) => terminalSessions(context) },
  findHistory: ({ home, projects }, threadId, setup, origin) =>
    origin.kind === "fork"
      ? fromFork(home, threadId, setup, origin.id)
      : fromTerminal(home, threadId, projects, setup, origin.id),
});
