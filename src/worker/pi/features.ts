/** Collects a session process's features, together with the core's own job and queries, and runs their queries. */
import { existsSync, readFileSync } from "node:fs";
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import { sessionFile } from "../../host/home.ts";
import { readRecord, type WorkspaceRecord } from "../../host/workspace-records.ts";
import { choicesSchema } from "../../protocol/choices.ts";
import { mergeTables, type Query } from "../../protocol/contract.ts";
import { coreContract } from "../../protocol/core-contract.ts";
import {
  type CompleteSessionList,
  defineSessionFeature,
  type JobHandler,
  type ProcessContext,
  type QueryPlace,
  type SessionFeature,
  type SessionFeatures,
} from "../feature-api/session.ts";
import { listBranches } from "../git/base.ts";
import { describeUnknown, type FullChoice, parseInput } from "../session/ipc.ts";
import { SEND_FILE } from "../session/recorded-events.ts";
import { chooseDrop } from "../session/refused-content.ts";
import { findProject } from "../workspace/workspace.ts";
import { messageChoices, modelChoices, toChoices } from "./choices.ts";
import { sdk } from "./sdk.ts";
import { loadProjectServices } from "./services.ts";

/** "Go on without it": the session file keeps what is dropped, and only the model no longer gets it. */
const handleDrop: JobHandler<typeof coreContract.jobs.drop> = (_input, { session }) => {
  const { sessionManager } = session;
  const drop = chooseDrop(sessionManager.buildSessionProjection().entries);
  if (!drop) throw new Error("nothing is left that could be the cause. Try /model, /compact or /clear.");
  for (const { id, text } of drop.edits) sessionManager.appendContextEdit(id, text === null ? null : { content: text });
  session.refreshContext();
  return { kind: "dropped", dropped: drop.description };
};

const core = defineSessionFeature(coreContract, {
  jobs: { drop: handleDrop },
  queries: {
    models: async (_input, { loadSession }) => modelChoices(await loadSession()),
    messages: async (_input, { loadSession }) => messageChoices((await loadSession()).sessionManager.getBranch()),
    branches: async (_input, { findPlace }) => toChoices(await listBranches(findPlace().project.folder)),
  },
  // codemode is listed because each tool call that it makes counts separately.
  readOnlyTools: ["read", "grep", "find", "ls", SEND_FILE, "tool_search", "codemode"],
});

/** `list` is the module features/session.ts. */
export function collectSessionFeatures<List extends Readonly<Record<keyof List, SessionFeature>>>(
  list: List & CompleteSessionList<List>,
): SessionFeatures {
  const all = [core, ...Object.values<SessionFeature>(list)];
  const hooks = all.flatMap(({ parts }) => parts ?? []);
  return {
    jobs: mergeTables(all.map(({ contract }) => contract.jobs)),
    queries: mergeTables(all.map(({ contract }) => contract.queries)),
    jobHandlers: mergeTables(hooks.map(({ jobs }) => jobs)),
    queryHandlers: mergeTables(hooks.map(({ queries }) => queries)),
    hooks,
    contributions: hooks.flatMap(({ contributions = [] }) => contributions),
    entryReaders: hooks.flatMap(({ entryReader }) => entryReader ?? []),
    readOnlyTools: hooks.flatMap(({ readOnlyTools = [] }) => readOnlyTools),
  };
}

/** `open` is the thread's session, if this process has it. */
export async function runQuery(query: Query, context: ProcessContext, open: AgentSession | null): Promise<unknown> {
  const { queryName, threadId } = query;
  const [type, handle] = [context.features.queries.get(queryName), context.features.queryHandlers.get(queryName)];
  if (!type || !handle) throw new Error(describeUnknown(queryName));
  const result = await handle(parseInput(queryName, type.input, query), {
    ...context,
    threadId,
    loadSession: async () => open ?? createTemporarySession(query, context),
    findPlace: () => placeOf(query, context),
  });
  // A choice may carry what it stands for, such as a model, which cannot be sent to another process.
  return type.result === choicesSchema
    ? (result as readonly FullChoice[]).map(({ name, fullName, value }) => ({ name, fullName, value }))
    : result;
}

/** The thread's record and folder, or the folder that a new thread would get. */
function placeOf(
  { threadId, project: projectName }: Query,
  { home, projects }: ProcessContext,
): { record: WorkspaceRecord | null } & QueryPlace {
  const record = readRecord(home, threadId);
  const project = record?.project ?? findProject(projects, projectName);
  const { folder, worktree } =
    record && existsSync(record.folder) ? record : { folder: project.folder, worktree: null };
  return { record, project, folder, worktree };
}

/** The session's extensions are never started, and it works on an in-memory copy of the thread's history. */
async function createTemporarySession(query: Query, context: ProcessContext): Promise<AgentSession> {
  const { home, agentDir, children } = context;
  const { record, project } = placeOf(query, context);
  const file = record && record.session !== null ? sessionFile(home, query.threadId, record.session) : null;
  const entries = file && existsSync(file) ? sdk.parseSessionEntries(readFileSync(file, "utf8")) : undefined;
  const services = await loadProjectServices(project.folder, agentDir, children.familyFolder);
  const model = !entries && record?.model && services.modelRuntime.getModel(record.model.provider, record.model.id);
  const sessionManager = sdk.SessionManager.inMemory(services.cwd, undefined, entries);
  return (await sdk.createAgentSessionFromServices({ services, sessionManager, ...(model && { model }) })).session;
}
