/** How a feature declares what passes between its edge and its worker. CONTRIBUTING.md walks through an example. */
import * as v from "valibot";
import { numericId } from "./fields.ts";

type InputSchema = v.ObjectSchema<v.ObjectEntries, undefined>;

/**
 * A job is a command that the worker carries out itself, such as `/diff`. It is stored in the thread's inbox and takes
 * its turn like a message. A job can wait there while the edge is updated, so a new input field needs a default.
 */
interface JobDefinition {
  /** The fields that the edge sends. The name `kind` is taken: it holds the job's name. */
  readonly input: InputSchema;
  /** What the worker's handler returns, and the edge shows. */
  readonly result: v.GenericSchema;
  /** The job starts only when no run is in progress. Otherwise it is carried out beside the run. */
  readonly waitsForRun: boolean;
  /** The job is run again if the worker crashed while it had it. Otherwise it fails, and says that it may have run. */
  readonly isRepeatable: boolean;
  /** A side task starts at once, beside the inbox. It neither waits for a message nor delays one, and has its own Stop. */
  readonly isSideTask?: true;
  /**
   * The job runs the project's commands, and so waits for the worktree's setup. So does every job that waits for a run,
   * unless it only calls the model or removes the folder.
   */
  readonly runsCommands?: true;
  /** Like a message, the job waits while a usage limit has paused the thread. */
  readonly callsModel?: true;
  /** Only the owner's button sends the job, so nobody else may send it again from its receipt. */
  readonly isOwnerOnly?: true;
  /** The job can remove the folder in which pi works, so the worker closes the session when the job has succeeded. */
  readonly removesFolder?: true;
}

/** Unlike a job, a query is answered at once, is never stored, and is refused while the machine is offline. */
export interface QueryDefinition<Input extends InputSchema = InputSchema> {
  readonly input: Input;
  readonly result: v.GenericSchema;
  /**
   * The worker's process that has its handler. A `helper` is a session process that is started for the query and has no
   * thread. It also answers a `session` query while the thread has no process.
   */
  readonly answeredBy: "supervisor" | "session" | "helper";
}

type Table<Entry> = Readonly<Record<string, Entry>>;

/** A name must be unique among all features, within its table. */
interface ContractDefinition {
  readonly jobs?: Table<JobDefinition>;
  readonly queries?: Table<QueryDefinition>;
  /** From a worker to a Thread. They are numbered with the session's other events, and applied once and in order. */
  readonly events?: Table<v.GenericSchema>;
  /** From a worker to the Hub. One that is sent while the socket is down is lost. */
  readonly machineEvents?: Table<v.GenericSchema>;
  /** From a Thread to its worker's supervisor. One that is sent while the socket is down is lost. */
  readonly requests?: Table<v.GenericSchema>;
  /** What a session can ask in its thread and then wait for: see `createQuestion`. */
  readonly questions?: Table<v.GenericSchema>;
}

export type JobType = JobDefinition & { readonly name: string };
export type QueryType = QueryDefinition & { readonly name: string };
/** An event, a machine's event, a request or a question. */
export interface PayloadType<Schema extends v.GenericSchema = v.GenericSchema> {
  readonly name: string;
  readonly schema: Schema;
}

export interface Contract {
  readonly jobs: Table<JobType>;
  readonly queries: Table<QueryType>;
  readonly events: Table<PayloadType>;
  readonly machineEvents: Table<PayloadType>;
  readonly requests: Table<PayloadType>;
  readonly questions: Table<PayloadType>;
}

type Named<Entries> = { readonly [Name in keyof Entries]: Entries[Name] & { readonly name: Name } };
type PayloadTypes<Schemas> = {
  readonly [Name in keyof Schemas]: Schemas[Name] extends v.GenericSchema ? PayloadType<Schemas[Name]> : never;
};
type TableOf<Definition, Key extends string> =
  Definition extends Record<Key, infer Entries> ? Entries : Record<never, never>;

interface DefinedContract<Definition> {
  readonly jobs: Named<TableOf<Definition, "jobs">>;
  readonly queries: Named<TableOf<Definition, "queries">>;
  readonly events: PayloadTypes<TableOf<Definition, "events">>;
  readonly machineEvents: PayloadTypes<TableOf<Definition, "machineEvents">>;
  readonly requests: PayloadTypes<TableOf<Definition, "requests">>;
  readonly questions: PayloadTypes<TableOf<Definition, "questions">>;
}

/** Gives each entry its name, so that code can pass the entry itself, as in `sendJob(…, jobs.undo, input)`. */
export function defineContract<const Definition extends ContractDefinition>(
  definition: Definition,
): DefinedContract<Definition> {
  const named = <Entry>(table: Table<Entry> = {}, toFields: (entry: Entry) => object): object =>
    Object.fromEntries(Object.entries(table).map(([name, entry]) => [name, { ...toFields(entry), name }]));
  return {
    jobs: named(definition.jobs, (job) => job),
    queries: named(definition.queries, (query) => query),
    events: named(definition.events, (schema) => ({ schema })),
    machineEvents: named(definition.machineEvents, (schema) => ({ schema })),
    requests: named(definition.requests, (schema) => ({ schema })),
    questions: named(definition.questions, (schema) => ({ schema })),
  } as DefinedContract<Definition>;
}

/** For a feature that has no part in the worker. */
export const NO_CONTRACT = defineContract({});

export type InputOf<Type extends { readonly input: v.GenericSchema }> = v.InferOutput<Type["input"]>;
export type ResultOf<Type extends { readonly result: v.GenericSchema }> = v.InferOutput<Type["result"]>;
export type DataOf<Type extends PayloadType> = v.InferOutput<Type["schema"]>;

/** Makes the property `Key` required if `Handlers` has any entry, so that leaving out a whole table is a type error too. */
export type HandlerTable<Key extends string, Handlers> = [keyof Handlers] extends [never]
  ? { readonly [K in Key]?: undefined }
  : { readonly [K in Key]: Handlers };

/** A job's name and its input, as the inbox stores it and a frame carries it. The job's own schema checks the input. */
export const jobSchema = v.looseObject({ kind: v.string() });
export type Job = v.InferOutput<typeof jobSchema>;

export function createJob<Type extends JobType>(type: Type, input: InputOf<Type>): Job {
  return { kind: type.name, ...input };
}

/** Returns null unless `job` is of that type. */
export function inputOf<Type extends JobType>(type: Type, job: Job | null | undefined): InputOf<Type> | null {
  return job?.kind === type.name ? v.parse(type.input, job) : null;
}

/** A query is about one thread, or about the machine. `project` applies if the machine does not know that thread yet. */
export const querySchema = v.looseObject({
  queryName: v.string(),
  threadId: numericId,
  project: v.nullable(v.string()),
});
export type Query = v.InferOutput<typeof querySchema>;

/** The `threadId` of a query that is about the machine. */
export const NO_THREAD = "0";

/** The fields with which a frame carries a feature's event, request or question. Its own schema checks `data`. */
export const payloadEntries = { name: v.string(), data: v.unknown() };
export interface Payload {
  readonly name: string;
  readonly data: unknown;
}

export function createPayload<Type extends PayloadType>(type: Type, data: DataOf<Type>): Payload {
  return { name: type.name, data };
}

/** Merges tables that are keyed by name. It throws if two have the same name, because one would hide the other. */
export function mergeTables<Entry>(tables: readonly (Table<Entry> | undefined)[]): ReadonlyMap<string, Entry> {
  const merged = new Map<string, Entry>();
  for (const [name, entry] of tables.flatMap((table) => Object.entries(table ?? {}))) {
    if (merged.has(name)) throw new Error(`Two features use the name "${name}": rename one of them.`);
    merged.set(name, entry);
  }
  return merged;
}

/** The jobs of all of a runtime's features, by name. */
export type JobTable = ReadonlyMap<string, JobType>;

export function isSideTask(jobs: JobTable, job: Job | null | undefined): boolean {
  return jobs.get(job?.kind ?? "")?.isSideTask === true;
}

/** What one feature adds to a contribution point of another. */
export interface Contribution {
  readonly point: object;
  readonly value: unknown;
}

/**
 * Lets other features add to a feature that must not import them, as pull requests add a button to a diff. The feature
 * exports the point, and another lists `point.contribute(value)` in its `contributions`.
 */
export class ContributionPoint<Value> {
  contribute(value: Value): Contribution {
    return { point: this, value };
  }

  /** `contributions` are those of all of the runtime's features. */
  valuesIn({ contributions }: { readonly contributions: readonly Contribution[] }): Value[] {
    return contributions.filter(({ point }) => point === this).map(({ value }) => value as Value);
  }
}
