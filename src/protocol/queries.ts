/**
 * The query table. Unlike a job, a query is answered at once, is never stored, and is refused while the machine is
 * offline. The worker's handlers are a record keyed by this table, so a missing handler is a type error.
 */
import * as v from "valibot";
import { choicesSchema } from "./choices.ts";
import { count, id, line, longText, numericId } from "./fields.ts";
import { MACHINE_QUERIES } from "./operations.ts";
import { pageAddressSchema, reviewPageSchema } from "./review.ts";

interface QueryDefinition {
  readonly input: v.ObjectSchema<v.ObjectEntries, undefined>;
  readonly result: v.GenericSchema;
}

/** `typed` is what the person has typed into the command's option so far. */
const autocomplete = { input: v.object({ typed: v.string() }), result: choicesSchema };

export const PROCESSES_LISTED = 10;

/** A process that a command or an extension started, together with its descendants. */
const threadProcess = v.object({
  /** It differs from the id of every other process, even one that reuses the same pid. */
  id,
  command: line,
  ageMs: count,
  /** The TCP ports on which it listens. */
  ports: v.pipe(v.array(count), v.maxLength(10)),
  /** The end of what it has printed. */
  output: longText,
});
export type ThreadProcess = v.InferOutput<typeof threadProcess>;

/** The oldest come first. `total` also counts those that did not fit the list. */
const processList = v.object({
  processes: v.pipe(v.array(threadProcess), v.maxLength(PROCESSES_LISTED)),
  total: count,
});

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
  /** The files in the thread's folder. */
  files: autocomplete,
  /** The branches of the project's repository and of its remote. */
  branches: autocomplete,
  /** The branch that the thread's folder is on now. It is absent if the machine cannot tell at once. */
  branch: { input: v.object({}), result: v.object({ branch: v.optional(v.nullable(line)) }) },
  "review-page": { input: pageAddressSchema, result: reviewPageSchema },
  processes: { input: v.object({}), result: processList },
  /** Returns the processes that are left. `wasRunning` is false if this one had already ended. */
  "stop-process": {
    input: v.object({ processId: id }),
    result: v.object({ ...processList.entries, wasRunning: v.boolean() }),
  },
  ...MACHINE_QUERIES,
} satisfies Record<string, QueryDefinition>;

export type QueryName = keyof typeof QUERIES;
export const QUERY_NAMES = Object.keys(QUERIES) as QueryName[];

export type QueryInput<Name extends QueryName> = v.InferOutput<(typeof QUERIES)[Name]["input"]>;
export type QueryResult<Name extends QueryName> = v.InferOutput<(typeof QUERIES)[Name]["result"]>;

/** A query is about one thread, unless it is in `MACHINE_QUERIES`. `project` applies if the machine does not know that thread yet. */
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
