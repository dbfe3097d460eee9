/** Answers the queries of the query table. Each has one entry in `handlers`, so a missing one is a type error. */
import { type Choice, CHOICES_LIMIT, filterChoices } from "../../protocol/choices.ts";
import type { Query, QueryName, QueryResult } from "../../protocol/queries.ts";
import type { AutocompleteQuery, FullChoice, SessionCalls } from "../session/ipc.ts";
import type { MachineQueryHandlers } from "./machine-queries.ts";
import type { Home } from "../../host/home.ts";
import { readRecord } from "../../host/workspace-records.ts";
import { readBranch } from "../git/head.ts";
import { pageOf } from "../review/pages.ts";
import { readReview } from "../review/store.ts";

/** Discord sends a query for each keystroke. This is long enough for someone to type a name. */
const CACHE_MS = 15_000;
/** The Hub waits a little longer than this. */
const SESSION_TIMEOUT_MS = 1_400;

export interface QueryPorts {
  readonly machineHandlers: MachineQueryHandlers;
  readonly home: Home;
  /** Null if the thread has no process. */
  sessionOf(threadId: string): SessionCalls | null;
  callHelper<T>(call: (calls: SessionCalls) => Promise<T>): Promise<T>;
}

/** A handler that throws is answered with its error's message. Text is returned whole, as in a job's result. */
type Handlers = { readonly [Name in QueryName]: (query: Query<Name>) => Promise<QueryResult<Name>> };

export function createQueryRunner(
  ports: QueryPorts,
): <Name extends QueryName>(query: Query<Name>) => Promise<QueryResult<Name>> {
  const cache = new Map<string, Promise<FullChoice[]>>();

  function listInHelper(query: AutocompleteQuery): Promise<FullChoice[]> {
    const key = JSON.stringify({ ...query, typed: "" });
    const cached = cache.get(key);
    if (cached) return cached;
    const loading = ports.callHelper((helper) => helper.listChoices(query));
    cache.set(key, loading);
    void Promise.allSettled([loading]).then(() => setTimeout(() => cache.delete(key), CACHE_MS).unref());
    return loading;
  }

  /** An open session has the current lists, with what its extensions have added since they started. */
  async function autocomplete(query: AutocompleteQuery): Promise<Choice[]> {
    const session = query.queryName === "sessions" ? null : ports.sessionOf(query.threadId);
    const all = await (session ? inTime(session.listChoices(query)) : listInHelper(query));
    return filterChoices(all, query.typed)
      .slice(0, CHOICES_LIMIT)
      .map(({ fullName, value }) => ({ name: fullName, value }));
  }

  async function processes({ threadId }: Pick<Query, "threadId">): Promise<QueryResult<"processes">> {
    const session = ports.sessionOf(threadId);
    return session ? inTime(session.listProcesses()) : { processes: [], total: 0 };
  }

  const handlers: Handlers = {
    ...ports.machineHandlers,
    models: autocomplete,
    thinking: autocomplete,
    commands: autocomplete,
    messages: autocomplete,
    sessions: autocomplete,
    files: autocomplete,
    branches: autocomplete,
    async branch({ threadId }) {
      const record = readRecord(ports.home, threadId);
      return { branch: record ? readBranch(record) : undefined };
    },
    "review-page": async (query) => pageOf(readReview(ports.home, query.threadId, query.review).files, query),
    processes,
    async "stop-process"(query) {
      const session = ports.sessionOf(query.threadId);
      const wasRunning = session !== null && (await inTime(session.stopProcess(query.processId)));
      return { ...(await processes(query)), wasRunning };
    },
  };
  return (query) => handlers[query.queryName](query);
}

function inTime<T>(call: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const frozen = (): void => reject(new Error("this thread's pi is not responding. Try again, or use /clear."));
    const timer = setTimeout(frozen, SESSION_TIMEOUT_MS);
    call.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
