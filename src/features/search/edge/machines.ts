/** Sends a search to every machine that has one of its threads, and merges what they find. */
import type { FeatureHub } from "../../../edge/discord/feature.ts";
import { pluralize } from "../../../edge/discord/render/format.ts";
import { Machines } from "../../../edge/hub/machines.ts";
import { Queries, type QueryOutcome } from "../../../edge/hub/queries.ts";
import * as v from "valibot";
import { type InputOf, NO_THREAD, type QueryType, type ResultOf } from "../../../protocol/contract.ts";
import type { ConversationSearch, Findings } from "../../threads/edge/api.ts";
import { MATCH_LIMIT, queries } from "../contract.ts";

/** More ids would not fit one frame. */
const THREAD_LIMIT = 20_000;

/** Call it outside a step. */
export async function queryMachine<Type extends QueryType>(
  hub: FeatureHub,
  to: { readonly machineId: string; readonly threadId: string; readonly userId: string },
  type: Type,
  input: InputOf<Type>,
): Promise<QueryOutcome<ResultOf<Type>>> {
  const placement = { authorId: to.userId, parentId: null, target: { machineId: to.machineId, project: null } };
  const request = { ...input, queryName: type.name, threadId: to.threadId };
  const outcome = await hub.engine.step(() => hub.use(Queries).send(request, placement));
  if (outcome.kind === "failed") return outcome;
  const parsed = v.safeParse(type.result, outcome.result);
  return parsed.success
    ? { kind: "ok", result: parsed.output }
    : { kind: "failed", cause: "its answer was not valid." };
}

export async function searchMachines(hub: FeatureHub, search: ConversationSearch): Promise<Findings> {
  const byMachine = Map.groupBy(search.threads, ({ machineId }) => machineId);
  const all = await Promise.all([...byMachine.values()].map((threads) => searchMachine(hub, { ...search, threads })));
  return { matches: new Map(all.flatMap(({ matches }) => [...matches])), gaps: all.flatMap(({ gaps }) => gaps) };
}

/** All threads of the search are on the same machine, or have none. */
async function searchMachine(hub: FeatureHub, { userId, words, threads }: ConversationSearch): Promise<Findings> {
  const machineId = threads[0]?.machineId ?? "";
  const machine = hub.use(Machines).find(machineId)?.name;
  if (machine === undefined) return { matches: new Map(), gaps: [] };
  const byWords = Map.groupBy(threads.slice(0, THREAD_LIMIT), ({ required }) => JSON.stringify(required));
  const groups = [...byWords.values()].map((group) => ({
    required: [...(group[0]?.required ?? [])],
    threadIds: group.map(({ threadId }) => threadId),
  }));
  const to = { machineId, threadId: NO_THREAD, userId };
  const outcome = await queryMachine(hub, to, queries["search-conversations"], { words: [...words], groups });
  if (outcome.kind === "failed")
    return { matches: new Map(), gaps: [`Conversations on ${machine} were not searched: ${outcome.cause}`] };

  const threadIds = groups.flatMap((group) => group.threadIds);
  const { matches, unsearched } = outcome.result;
  const left = unsearched + threads.length - threadIds.length;
  const advice = matches.length >= MATCH_LIMIT ? "Search for more words." : "Search again in a moment.";
  return {
    matches: new Map(matches.map(({ index, best }) => [threadIds[index] ?? "", best])),
    gaps: left > 0 ? [`${machine} left out ${pluralize(left, "conversation")}. ${advice}`] : [],
  };
}
