/** Collects the supervisor's features, and passes each query and each request to the process that has its handler. */
import { readRecord } from "../../host/workspace-records.ts";
import { choicesSchema, matchingChoices } from "../../protocol/choices.ts";
import { mergeTables, type Payload, type Query } from "../../protocol/contract.ts";
import { coreContract } from "../../protocol/core-contract.ts";
import type { InfoEvent } from "../../protocol/events.ts";
import { describeError } from "../../protocol/text.ts";
import {
  type CompleteSupervisorList,
  defineSupervisorFeature,
  type Supervisor,
  type SupervisorFeature,
  type SupervisorFeatures,
} from "../feature-api/supervisor.ts";
import { readBranch } from "../git/layout.ts";
import { describeUnknown, type FullChoice, parseInput, type SessionCalls } from "../session/ipc.ts";
import { SessionEndedError } from "./session-process.ts";

/** Discord sends a query for each keystroke. This is long enough for someone to type a name. */
const CACHE_MS = 15_000;
/** The Hub waits a little longer than this. */
const SESSION_TIMEOUT_MS = 1_400;

const core = defineSupervisorFeature(coreContract, {
  queries: {
    branch(_input, { machine }, threadId) {
      const record = readRecord(machine.home, threadId);
      return { branch: record ? readBranch(record) : undefined };
    },
  },
});

/** `list` is the module features/supervisor.ts. */
export function collectSupervisorFeatures<List extends Readonly<Record<keyof List, SupervisorFeature>>>(
  list: List & CompleteSupervisorList<List>,
): SupervisorFeatures {
  const all = [core, ...Object.values<SupervisorFeature>(list)];
  const [contracts, hooks] = [all.map(({ contract }) => contract), all.flatMap(({ parts }) => parts ?? [])];
  return {
    contracts,
    jobs: mergeTables(contracts.map(({ jobs }) => jobs)),
    queries: mergeTables(contracts.map(({ queries }) => queries)),
    events: mergeTables(contracts.map(({ events }) => events)),
    machineEvents: mergeTables(contracts.map(({ machineEvents }) => machineEvents)),
    requests: mergeTables(contracts.map(({ requests }) => requests)),
    questions: mergeTables(contracts.map(({ questions }) => questions)),
    queryHandlers: mergeTables(hooks.map(({ queries }) => queries)),
    requestHandlers: mergeTables(hooks.map(({ requests }) => requests)),
    jobsWithoutSession: mergeTables(hooks.map(({ jobsWithoutSession }) => jobsWithoutSession)),
    hooks,
    contributions: hooks.flatMap(({ contributions = [] }) => contributions),
    entryReaders: hooks.flatMap(({ entryReader }) => entryReader ?? []),
  };
}

/** Resolves with the events that answer the request, or with a warning if it fails. */
export async function serveRequest(
  { name, data }: Payload,
  features: SupervisorFeatures,
  supervisor: Supervisor,
  threadId: string,
): Promise<readonly InfoEvent[]> {
  try {
    const [type, handle] = [features.requests.get(name), features.requestHandlers.get(name)];
    if (!type || !handle) throw new Error(describeUnknown(name));
    return await handle(parseInput(name, type.schema, data), supervisor, threadId);
  } catch (error) {
    return [{ kind: "warning", cause: `A request to the machine failed: ${describeError(error)}` }];
  }
}

interface QueryPorts {
  readonly features: SupervisorFeatures;
  readonly supervisor: Supervisor;
  /** Null if the thread has no process. */
  sessionOf(threadId: string): SessionCalls | null;
  callHelper<T>(call: (calls: SessionCalls) => Promise<T>): Promise<T>;
}

export function createQueryRunner(ports: QueryPorts): (query: Query) => Promise<unknown> {
  const cache = new Map<string, Promise<unknown>>();
  const runInHelper = (query: Query): Promise<unknown> => ports.callHelper((helper) => helper.runQuery(query));

  function listInHelper(query: Query): Promise<unknown> {
    const key = JSON.stringify({ ...query, typed: "" });
    const cached = cache.get(key);
    if (cached) return cached;
    const loading = runInHelper(query);
    cache.set(key, loading);
    void Promise.allSettled([loading]).then(() => setTimeout(() => cache.delete(key), CACHE_MS).unref());
    return loading;
  }

  async function answer(query: Query): Promise<unknown> {
    const { queryName, threadId } = query;
    const [type, handle] = [ports.features.queries.get(queryName), ports.features.queryHandlers.get(queryName)];
    if (!type) throw new Error(describeUnknown(queryName));
    if (handle) return handle(parseInput(queryName, type.input, query), ports.supervisor, threadId);
    // An open session has the current lists, with what its extensions have added since they started.
    const session = type.answeredBy === "session" ? ports.sessionOf(threadId) : null;
    const fromSession = session && inTime(session.runQuery(query));
    if (type.result !== choicesSchema) return fromSession ?? runInHelper(query);
    // `SessionQueryHandler` has every autocomplete return these.
    const all = (await (fromSession ?? listInHelper(query))) as FullChoice[];
    return matchingChoices(all, String(query.typed)).map(({ fullName, value }) => ({ name: fullName, value }));
  }

  // `/clear`, an eviction or a crash can end the thread's session process before it answers. The query then runs again.
  return (query) =>
    answer(query).catch((error: unknown) => {
      if (error instanceof SessionEndedError) return answer(query);
      throw error;
    });
}

/** Rejects if a thread's session process has not answered the call in time for the Hub. */
export function inTime<T>(call: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const frozen = (): void => reject(new Error("this thread's pi is not responding. Try again, or use /clear."));
    const timer = setTimeout(frozen, SESSION_TIMEOUT_MS);
    call.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
