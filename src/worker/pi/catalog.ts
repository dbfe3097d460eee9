/** Answers the Hub's autocomplete queries. */
import { existsSync, readFileSync } from "node:fs";
import {
  type AgentSession,
  createAgentSessionFromServices,
  parseSessionEntries,
  SessionManager,
} from "@earendil-works/pi-coding-agent";
import { sessionFile } from "../../host/home.ts";
import { readRecord } from "../../host/workspace-records.ts";
import type { Machine } from "../machine.ts";
import { redact } from "../secrets.ts";
import { projectFor } from "../session/workspace.ts";
import { choice, commandChoices, messageChoices, modelChoices, thinkingChoices } from "./choices.ts";
import { loadServices, trustOf } from "./services.ts";
import { type Choice, CHOICES_LIMIT, filterChoices } from "../../protocol/choices.ts";
import type { Query } from "../../protocol/queries.ts";

/** Long enough for someone to type a name. */
const KEPT_MS = 15_000;

export class Catalog {
  readonly #machine: Machine;
  readonly #kept = new Map<string, Promise<Choice[]>>();

  constructor(machine: Machine) {
    this.#machine = machine;
  }

  async suggest(query: Query): Promise<Choice[]> {
    const live = this.#machine.live.get(query.threadId)?.session;
    const all = await (query.queryName !== "sessions" && live ? choicesOf(live, query.queryName) : this.#cached(query));
    return filterChoices(all, query.typed)
      .slice(0, CHOICES_LIMIT)
      .map(({ name, value }) => choice(redact(name), value));
  }

  #cached(query: Query): Promise<Choice[]> {
    const key = JSON.stringify({ ...query, typed: "" });
    const kept = this.#kept.get(key);
    if (kept) return kept;
    const loading = query.queryName === "sessions" ? this.#sessions() : this.#cold(query, query.queryName);
    this.#kept.set(key, loading);
    setTimeout(() => this.#kept.delete(key), KEPT_MS).unref();
    return loading;
  }

  /** A session that is never started, on a copy of the thread's history if it has one. */
  async #cold({ threadId, project: name }: Query, what: Exclude<Query["queryName"], "sessions">): Promise<Choice[]> {
    const { home, projects, agentDir } = this.#machine;
    const record = readRecord(home, threadId);
    const project = record?.project ?? projectFor(projects, name);
    const folder = record && existsSync(record.folder) ? record.folder : project.folder;
    const file = record && record.session !== null ? sessionFile(home, threadId, record.session) : null;
    const entries = file && existsSync(file) ? parseSessionEntries(readFileSync(file, "utf8")) : undefined;
    const services = await loadServices({
      folder,
      agentDir,
      isTrusted: trustOf(project.folder, agentDir, folder) === true,
    });
    const model = !entries && record?.model && services.modelRuntime.getModel(record.model.provider, record.model.id);
    const sessionManager = SessionManager.inMemory(folder, undefined, entries);
    const { session } = await createAgentSessionFromServices({ services, sessionManager, ...(model && { model }) });
    return choicesOf(session, what).finally(() => session.dispose());
  }

  async #sessions(): Promise<Choice[]> {
    const lists = this.#machine.projects.map(async (project) =>
      (await SessionManager.list(project.folder)).map((info) => ({ ...info, project })),
    );
    return (await Promise.all(lists))
      .flat()
      .sort((a, b) => b.modified.getTime() - a.modified.getTime())
      .map(({ id, name, firstMessage, modified, project }) =>
        choice(`${project.name}, ${modified.toISOString().slice(0, 10)}: ${name ?? firstMessage}`, id),
      );
  }
}

async function choicesOf(session: AgentSession, what: Exclude<Query["queryName"], "sessions">): Promise<Choice[]> {
  switch (what) {
    case "models":
      return modelChoices(session);
    case "thinking":
      return thinkingChoices(session);
    case "commands":
      return commandChoices(session);
    case "messages":
      return messageChoices(session.sessionManager.getBranch());
  }
}
