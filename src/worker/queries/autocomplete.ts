/** The handlers of autocomplete queries. Discord sends one for each keystroke, so slow lists are cached. */
import { existsSync, readFileSync } from "node:fs";
import {
  type AgentSession,
  createAgentSessionFromServices,
  parseSessionEntries,
  SessionManager,
} from "@earendil-works/pi-coding-agent";
import { sessionFile } from "../../host/home.ts";
import { readRecord } from "../../host/workspace-records.ts";
import { type Choice, CHOICES_LIMIT, filterChoices } from "../../protocol/choices.ts";
import type { Query } from "../../protocol/queries.ts";
import { createChoice, type FullChoice } from "../pi/choices.ts";
import { loadServices, trustOf } from "../pi/services.ts";
import type { WorkerContext } from "../pi/worker-context.ts";
import { findProject } from "../session/workspace.ts";

type AutocompleteQuery = Pick<Query, "queryName" | "threadId" | "project"> & { readonly typed: string };

/** Long enough for someone to type a name. */
const CACHE_MS = 15_000;

const cache = new Map<string, Promise<FullChoice[]>>();

function cached(query: AutocompleteQuery, load: () => Promise<FullChoice[]>): Promise<FullChoice[]> {
  const key = JSON.stringify({ ...query, typed: "" });
  const existing = cache.get(key);
  if (existing) return existing;
  const loading = load();
  cache.set(key, loading);
  setTimeout(() => cache.delete(key), CACHE_MS).unref();
  return loading;
}

function matching(all: readonly FullChoice[], typed: string): Choice[] {
  return filterChoices(all, typed)
    .slice(0, CHOICES_LIMIT)
    .map(({ fullName, value }) => ({ name: fullName, value }));
}

/** Returns a handler that lists choices from the thread's open session, or from a temporary one if none is open. */
export function autocompleteFromSession(
  list: (session: AgentSession) => FullChoice[] | Promise<FullChoice[]>,
): (query: AutocompleteQuery, context: WorkerContext) => Promise<Choice[]> {
  return async (query, context) => {
    const open = context.openSessions.get(query.threadId);
    if (open) return matching(await list(open.session), query.typed);
    const all = await cached(query, async () => {
      const session = await createTemporarySession(query, context);
      try {
        return await list(session);
      } finally {
        session.dispose();
      }
    });
    return matching(all, query.typed);
  };
}

/** Lists the sessions that began in pi's terminal, in all of the machine's projects, the most recent first. */
export async function autocompleteTerminalSessions(
  query: AutocompleteQuery,
  { projects }: WorkerContext,
): Promise<Choice[]> {
  const all = await cached(query, async () => {
    const lists = projects.map(async (project) =>
      (await SessionManager.list(project.folder)).map((info) => ({ ...info, project })),
    );
    return (await Promise.all(lists))
      .flat()
      .sort((a, b) => b.modified.getTime() - a.modified.getTime())
      .map(({ id, name, firstMessage, modified, project }) =>
        createChoice(`${project.name}, ${modified.toISOString().slice(0, 10)}: ${name ?? firstMessage}`, id),
      );
  });
  return matching(all, query.typed);
}

/** The session's extensions are never started, and it works on an in-memory copy of the thread's history. */
async function createTemporarySession(
  { threadId, project: projectName }: AutocompleteQuery,
  { home, projects, agentDir }: WorkerContext,
): Promise<AgentSession> {
  const record = readRecord(home, threadId);
  const project = record?.project ?? findProject(projects, projectName);
  const folder = record && existsSync(record.folder) ? record.folder : project.folder;
  const file = record && record.session !== null ? sessionFile(home, threadId, record.session) : null;
  const entries = file && existsSync(file) ? parseSessionEntries(readFileSync(file, "utf8")) : undefined;
  const isTrusted = trustOf(project.folder, agentDir, folder) === true;
  const services = await loadServices({ folder, agentDir, isTrusted });
  const model = !entries && record?.model && services.modelRuntime.getModel(record.model.provider, record.model.id);
  const sessionManager = SessionManager.inMemory(folder, undefined, entries);
  return (await createAgentSessionFromServices({ services, sessionManager, ...(model && { model }) })).session;
}
