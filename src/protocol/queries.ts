/**
 * The query table. Unlike a job, a query is answered at once, is never stored, and is refused while the machine is
 * offline. The worker's handlers are a record keyed by this table, so a missing handler is a type error.
 */
import * as v from "valibot";
import { choicesSchema } from "./choices.ts";
import { numericId } from "./fields.ts";

interface QueryDefinition {
  readonly input: v.ObjectSchema<v.ObjectEntries, undefined>;
  readonly result: v.GenericSchema;
}

/** `typed` is what the person has typed into the command's option so far. */
const autocomplete = { input: v.object({ typed: v.string() }), result: choicesSchema };

export const QUERIES = {
  models: autocomplete,
  /** The thinking levels of the thread's model. */
  thinking: autocomplete,
  /** Skills, prompt templates and extension commands. */
  commands: autocomplete,
  /** The messages that people sent in the thread's session. */
  messages: autocomplete,
  /** The sessions that began in pi's terminal. */
  sessions: autocomplete,
} satisfies Record<string, QueryDefinition>;

export type QueryName = keyof typeof QUERIES;
export const QUERY_NAMES = Object.keys(QUERIES) as QueryName[];

export type QueryInput<Name extends QueryName> = v.InferOutput<(typeof QUERIES)[Name]["input"]>;
export type QueryResult<Name extends QueryName> = v.InferOutput<(typeof QUERIES)[Name]["result"]>;

/** Every query is about one thread. `project` applies if the machine does not know that thread yet. */
export type Query<Name extends QueryName = QueryName> = {
  [N in Name]: { readonly queryName: N; readonly threadId: string; readonly project: string | null } & QueryInput<N>;
}[Name];

export const querySchema = v.variant(
  "queryName",
  QUERY_NAMES.map((name) =>
    v.object({
      queryName: v.literal(name),
      threadId: numericId,
      project: v.nullable(v.string()),
      ...QUERIES[name].input.entries,
    }),
  ),
) as v.GenericSchema<unknown, Query>;
