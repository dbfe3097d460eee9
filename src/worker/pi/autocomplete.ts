/** Lists the choices for each autocomplete query. The supervisor caches the lists, and filters them. */
import { existsSync, readFileSync } from "node:fs";
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import { sessionFile } from "../../host/home.ts";
import { readRecord, type WorkspaceRecord } from "../../host/workspace-records.ts";
import type { AutocompleteQuery, FullChoice } from "../session/ipc.ts";
import { findProject } from "../session/workspace.ts";
import { commandChoices, createChoice, messageChoices, modelChoices, thinkingChoices } from "./choices.ts";
import { sdk } from "./sdk.ts";
import { loadProjectServices } from "./services.ts";
import type { SessionContext } from "./session-context.ts";
import { CHOICE_LIMIT } from "../../protocol/choices.ts";
import { tail } from "../../protocol/text.ts";
import { listBranches } from "../git/base.ts";
import { listFolderFiles } from "../session/folder-files.ts";

type List = (
  session: () => Promise<AgentSession>,
  context: SessionContext,
  query: AutocompleteQuery,
) => Promise<readonly FullChoice[]>;

const LISTS: Readonly<Record<AutocompleteQuery["queryName"], List>> = {
  models: async (session) => modelChoices(await session()),
  thinking: async (session) => thinkingChoices(await session()),
  commands: async (session) => commandChoices(await session()),
  messages: async (session) => messageChoices((await session()).sessionManager.getBranch()),
  sessions: (_session, context) => terminalSessions(context),
  files: async (_session, context, query) => toChoices(await listFolderFiles(context.home, placeOf(query, context))),
  branches: async (_session, context, query) => toChoices(await listBranches(placeOf(query, context).project.folder)),
};

/** `open` is the thread's session, if this process has it. */
export async function listChoices(
  query: AutocompleteQuery,
  context: SessionContext,
  open: AgentSession | null,
): Promise<FullChoice[]> {
  const all = await LISTS[query.queryName](async () => open ?? createTemporarySession(query, context), context, query);
  return all.map(({ name, fullName, value }) => ({ name, fullName, value }));
}

function toChoices(names: readonly string[]): FullChoice[] {
  return names.map((name) =>
    createChoice(name.length > CHOICE_LIMIT ? `…${tail(name, CHOICE_LIMIT - 1)}` : name, name),
  );
}

/** The thread's record and folder, or the folder that a new thread would get. */
function placeOf(
  { threadId, project: projectName }: AutocompleteQuery,
  { home, projects }: SessionContext,
): { record: WorkspaceRecord | null } & Pick<WorkspaceRecord, "project" | "folder" | "worktree"> {
  const record = readRecord(home, threadId);
  const project = record?.project ?? findProject(projects, projectName);
  const { folder, worktree } =
    record && existsSync(record.folder) ? record : { folder: project.folder, worktree: null };
  return { record, project, folder, worktree };
}

/** Lists the sessions that began in pi's terminal, in all of the machine's projects, the most recent first. */
async function terminalSessions({ projects }: SessionContext): Promise<FullChoice[]> {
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

/** The session's extensions are never started, and it works on an in-memory copy of the thread's history. */
async function createTemporarySession(query: AutocompleteQuery, context: SessionContext): Promise<AgentSession> {
  const { home, agentDir, children } = context;
  const { record, project } = placeOf(query, context);
  const file = record && record.session !== null ? sessionFile(home, query.threadId, record.session) : null;
  const entries = file && existsSync(file) ? sdk.parseSessionEntries(readFileSync(file, "utf8")) : undefined;
  const services = await loadProjectServices(project.folder, agentDir, children.familyFolder);
  const model = !entries && record?.model && services.modelRuntime.getModel(record.model.provider, record.model.id);
  const sessionManager = sdk.SessionManager.inMemory(services.cwd, undefined, entries);
  return (await sdk.createAgentSessionFromServices({ services, sessionManager, ...(model && { model }) })).session;
}
