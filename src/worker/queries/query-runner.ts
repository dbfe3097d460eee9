/** Runs the queries of the query table. Each has one entry in `HANDLERS`, so a missing one is a type error. */
import type { Query, QueryName, QueryResult } from "../../protocol/queries.ts";
import { commandChoices, messageChoices, modelChoices, thinkingChoices } from "../pi/choices.ts";
import type { WorkerContext } from "../pi/worker-context.ts";
import { autocompleteFromSession, autocompleteTerminalSessions } from "./autocomplete.ts";

/** A handler that throws is answered with its error's message. Text is returned whole, as in a job's result. */
type QueryHandler<Name extends QueryName> = (query: Query<Name>, context: WorkerContext) => Promise<QueryResult<Name>>;

const HANDLERS: { readonly [Name in QueryName]: QueryHandler<Name> } = {
  models: autocompleteFromSession(modelChoices),
  thinking: autocompleteFromSession(thinkingChoices),
  commands: autocompleteFromSession(commandChoices),
  messages: autocompleteFromSession((session) => messageChoices(session.sessionManager.getBranch())),
  sessions: autocompleteTerminalSessions,
};

export function createQueryRunner(
  context: WorkerContext,
): <Name extends QueryName>(query: Query<Name>) => Promise<QueryResult<Name>> {
  return (query) => HANDLERS[query.queryName](query, context);
}
