/** Answers the edge's queries from the transcripts, and passes pi's lookups to its Thread. */
import { randomUUID } from "node:crypto";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { Home } from "../../../host/home.ts";
import type { InputOf, ResultOf } from "../../../protocol/contract.ts";
import { createEvent } from "../../../protocol/events.ts";
import { clip } from "../../../protocol/text.ts";
import { oncePer } from "../../../worker/feature-api/state.ts";
import { defineSupervisorFeature, type Supervisor } from "../../../worker/feature-api/supervisor.ts";
import { redact } from "../../../worker/secrets/redact.ts";
import { movedState } from "../../move/worker/api.ts";
import {
  contract,
  events,
  LAST_ANSWER,
  type Lookup,
  type LookupOutcome,
  MATCH_LIMIT,
  PAGE_LIMIT,
  type queries,
} from "../contract.ts";
import { findMatch, paginate } from "./matching.ts";
import { listSessionFiles, movedTranscript, readIfCurrent, removeOrphans, updateTranscript } from "./transcripts.ts";

/** The Hub waits 1.7 s for a query's result, so what was found by this time is sent. */
const SEARCH_MS = 1_200;
/** Other threads' events wait for no longer than this at a time. */
const SLICE_MS = 10;
const LOOKUP_TIMEOUT_MS = 7_000;
const LOOKUP_ATTEMPTS = 2;

/** What a session process calls in the supervisor. */
export interface SearchCalls {
  readonly lookUpThreads: (lookup: Lookup) => Promise<LookupOutcome>;
  readonly updateOwnTranscript: () => Promise<void>;
}

type Search = (typeof queries)["search-conversations"];
type Read = (typeof queries)["read-conversation"];

async function searchConversations({ words, groups }: InputOf<Search>, home: Home): Promise<ResultOf<Search>> {
  const startedAt = performance.now();
  const files = listSessionFiles(home);
  const threads = groups.flatMap(({ required, threadIds }) => threadIds.map((threadId) => ({ threadId, required })));
  const matches: ResultOf<Search>["matches"] = [];
  let [unreadable, pausedAt] = [0, startedAt];
  for (const [index, { threadId, required }] of threads.entries()) {
    if (performance.now() - pausedAt > SLICE_MS) pausedAt = await nextTurn().then(() => performance.now());
    if (pausedAt - startedAt > SEARCH_MS || matches.length === MATCH_LIMIT)
      return { matches, unsearched: unreadable + threads.length - index };
    const names = files.get(threadId) ?? [];
    const messages =
      readIfCurrent(home, threadId, names) ?? (await updateTranscript(home, threadId, names).catch(() => null));
    const match = messages && findMatch(messages, words, required);
    if (match) matches.push({ index, ...match });
    if (!messages) unreadable++;
  }
  return { matches, unsearched: unreadable };
}

async function readConversation({ part }: InputOf<Read>, home: Home, threadId: string): Promise<ResultOf<Read>> {
  const names = listSessionFiles(home).get(threadId) ?? [];
  const messages = readIfCurrent(home, threadId, names) ?? (await updateTranscript(home, threadId, names));
  if (part === LAST_ANSWER) {
    const last = messages.findLast(({ isFinal }) => isFinal);
    return { messages: last ? [{ speaker: "pi", text: clip(redact(last.text), PAGE_LIMIT) }] : [], pageCount: 1 };
  }
  const pages = paginate(messages);
  return { messages: pages[part - 1] ?? [], pageCount: pages.length };
}

/** Catches up with what was said before there were transcripts, or just before a crash, so that no search has to. */
async function updateAll(home: Home, isStopped: () => boolean): Promise<void> {
  for (const [threadId, names] of listSessionFiles(home)) {
    await nextTurn();
    if (isStopped()) return;
    if (!readIfCurrent(home, threadId, names)) await updateTranscript(home, threadId, names).catch(() => {});
  }
}

const openLookups = oncePer((_supervisor: Supervisor) => new Map<string, (outcome: LookupOutcome) => void>());

/** The outcome is lost if the Thread restarts or the socket breaks, so the lookup is sent more than once. */
async function lookUp(supervisor: Supervisor, threadId: string, lookup: Lookup): Promise<LookupOutcome> {
  const id = randomUUID();
  const { promise, resolve } = Promise.withResolvers<LookupOutcome>();
  openLookups(supervisor).set(id, resolve);
  let outcome: LookupOutcome | null = null;
  for (let attempt = 0; !outcome && attempt < LOOKUP_ATTEMPTS; attempt++) {
    void supervisor.deliver(threadId, [createEvent(events["thread-lookup"], { id, lookup })]);
    outcome = await Promise.race([promise, sleep(LOOKUP_TIMEOUT_MS, null, { ref: false })]);
  }
  openLookups(supervisor).delete(id);
  return (
    outcome ?? { kind: "failed", cause: "The edge, which knows the other threads, did not answer. Try again later." }
  );
}

export const search = defineSupervisorFeature(contract, {
  queries: {
    "search-conversations": (input, { machine }) => searchConversations(input, machine.home),
    "read-conversation": (input, { machine }, threadId) => readConversation(input, machine.home, threadId),
  },
  requests: {
    "lookup-outcome"({ id, outcome }, supervisor) {
      openLookups(supervisor).get(id)?.(outcome);
      return [];
    },
  },
  calls: (supervisor, threadId): SearchCalls => ({
    lookUpThreads: (lookup) => lookUp(supervisor, threadId, lookup),
    async updateOwnTranscript(): Promise<void> {
      const { home } = supervisor.machine;
      const names = listSessionFiles(home).get(threadId) ?? [];
      if (!readIfCurrent(home, threadId, names)) await updateTranscript(home, threadId, names, true);
    },
  }),
  start({ machine }) {
    let isStopped = false;
    void updateAll(machine.home, () => isStopped).catch(() => {});
    return () => void (isStopped = true);
  },
  cleanUp: async ({ machine }) => removeOrphans(machine.home),
  contributions: [movedState.contribute(movedTranscript)],
});
