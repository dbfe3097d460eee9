/** What a feature declares for the supervisor, and what the core gives it there. Such code must never load pi. */
import type { Home } from "../../host/home.ts";
import type { Log } from "../../host/log.ts";
import type {
  Contract,
  Contribution,
  DataOf,
  HandlerTable,
  InputOf,
  JobTable,
  Payload,
  PayloadType,
  QueryType,
  ResultOf,
} from "../../protocol/contract.ts";
import type { InfoEvent } from "../../protocol/events.ts";
import type { FeatureCall, MachineConfig } from "../session/ipc.ts";
import type { EntryReader } from "../session/recorded-events.ts";
import type { EdgeAddress } from "../supervisor/edge-socket.ts";
import type { PoolLimits } from "../supervisor/eviction.ts";
import type { ProjectChange, SavableSetting, WorkerConfig } from "../supervisor/ipc.ts";

/** All handlers and hooks of one worker get the same object, so `oncePer` can keep state for it. */
export interface Supervisor {
  readonly config: WorkerConfig;
  /** The home, pi's folder, and the projects as they are now. */
  readonly machine: MachineConfig;
  readonly edge: EdgeAddress;
  readonly limits: PoolLimits;
  readonly log: Log;
  /** A program whose family's name starts with this is ended with the worker: see host/processes.ts. */
  readonly workerId: string;
  readonly contributions: readonly Contribution[];
  /** Attaches to the thread if need be. Resolves to false if it has not stored the events in time. */
  readonly deliver: (threadId: string, events: readonly InfoEvent[]) => Promise<boolean>;
  /** Sends one of the feature's `machineEvents` to the Hub. */
  readonly report: (event: Payload) => void;
  /** Whether the worker or pi's terminal is using the thread's session. */
  readonly isInUse: (threadId: string) => boolean;
  /**
   * Ends the thread's session process with all that it started, and closes its socket. Resolves to false, and does
   * nothing, while the session has work in progress or is in pi's terminal.
   */
  readonly endSession: (threadId: string) => Promise<boolean>;
  /** Looks again for the model that a new session gets, and resolves with its name, or with null if pi has none. */
  readonly checkModel: () => Promise<string | null>;
  /** Resolves when `machine.projects` has the change, with a sentence to add if the edge does not have it yet. */
  readonly changeProjects: (change: ProjectChange) => Promise<string>;
  /** Saves a setting for every later start, and leaves `config` as it is. Resolves with the cause if that fails. */
  readonly saveSetting: (key: SavableSetting, value: string) => Promise<string | null>;
  /** Starts a session process with no thread, whose `calls` can be used until `use` has ended or `signal` aborts. */
  readonly withHelper: <T>(use: (call: FeatureCall) => Promise<T>, signal?: AbortSignal) => Promise<T>;
  /** Reaches the `calls` in the thread's process, or is null if it has none. A call that takes longer than a query may is rejected. */
  readonly sessionOf: (threadId: string) => FeatureCall | null;
}

type StopFeature = () => void | Promise<void>;

/** The hooks of different features are called in no particular order. */
export interface SupervisorHooks {
  /**
   * The worker connects to the edge once this has resolved. It can return a function that is called when the worker stops.
   * Until it has returned, `deliver` and `report` are the only functions of `supervisor` that it may call.
   */
  start?(supervisor: Supervisor): StopFeature | void | Promise<StopFeature | void>;
  /** Housekeeping, at the start and then every hour. No two features clean up at once, and an error is ignored. */
  cleanUp?(supervisor: Supervisor, round: { readonly isDaily: boolean }): Promise<void>;
  /** Like `cleanUp`, for one thread: a run that nobody attends has ended in its worktree, and its session has closed. */
  onAbandoned?(supervisor: Supervisor, threadId: string): Promise<void>;
  /** A person is using the thread's background processes, so its session is not closed to make room for others. */
  isPinned?(supervisor: Supervisor, threadId: string): boolean;
  /**
   * Hides the secrets in one field of an outgoing object, for text of which the general filter would hide too much.
   * It returns undefined for every field but its own.
   */
  hideInField?(owner: object, key: string): string | undefined;
  /** Turns the feature's entries of a replayed session file into events. Its part in the session process must list the same one. */
  readonly entryReader?: EntryReader;
  /** The functions that the feature's part in this thread's session process can call. */
  calls?(supervisor: Supervisor, threadId: string): object;
  readonly contributions?: readonly Contribution[];
}

/** Return text whole, as from a job. If a query's handler throws, the query is answered with the error's message. */
type Handler<Input, Result> = (input: Input, supervisor: Supervisor, threadId: string) => Result | Promise<Result>;

/** Returns the job's result, or undefined if the job needs a session after all. */
type JobShortcut<Input, Result> = (input: Input, home: Home, threadId: string) => Result | undefined;

type SupervisorHandlers<Own extends Contract> = HandlerTable<
  "queries",
  {
    readonly [
      Name in keyof Own["queries"] as Own["queries"][Name]["answeredBy"] extends "supervisor" ? Name : never
    ]: Handler<InputOf<Own["queries"][Name]>, ResultOf<Own["queries"][Name]>>;
  }
> &
  HandlerTable<
    "requests",
    { readonly [Name in keyof Own["requests"]]: Handler<DataOf<Own["requests"][Name]>, readonly InfoEvent[]> }
  > & {
    /** Each is tried while the thread has no process, before one is started for the job. */
    readonly jobsWithoutSession?: {
      readonly [Name in keyof Own["jobs"]]?: JobShortcut<InputOf<Own["jobs"][Name]>, ResultOf<Own["jobs"][Name]>>;
    };
  };

/** An entry of features/supervisor.ts. A feature with no code in the supervisor lists only its contract. */
export interface SupervisorFeature<Own extends Contract = Contract> {
  readonly contract: Own;
  readonly parts?: SupervisorHooks & {
    readonly queries?: Readonly<Record<string, Handler<unknown, unknown>>>;
    readonly requests?: Readonly<Record<string, Handler<unknown, readonly InfoEvent[]>>>;
    readonly jobsWithoutSession?: Readonly<Record<string, JobShortcut<unknown, unknown>>>;
  };
}

/** It is a type error to leave out the handler of a request, or of a query that the supervisor answers. */
export function defineSupervisorFeature<Own extends Contract>(
  contract: Own,
  parts: SupervisorHooks & SupervisorHandlers<NoInfer<Own>>,
): Required<SupervisorFeature<Own>> {
  // The runners check each input against the schema from which its handler's type comes.
  return { contract, parts: parts as Required<SupervisorFeature>["parts"] };
}

/** Makes it a type error to list only the contract of a feature that needs handlers. */
export type CompleteSupervisorList<List extends Readonly<Record<keyof List, SupervisorFeature>>> = {
  readonly [Name in keyof List]: Record<never, never> extends SupervisorHandlers<List[Name]["contract"]>
    ? SupervisorFeature
    : Required<SupervisorFeature>;
};

/** All that the features and the core have declared for the supervisor. */
export interface SupervisorFeatures {
  readonly contracts: readonly Contract[];
  readonly jobs: JobTable;
  readonly queries: ReadonlyMap<string, QueryType>;
  readonly events: ReadonlyMap<string, PayloadType>;
  readonly machineEvents: ReadonlyMap<string, PayloadType>;
  readonly requests: ReadonlyMap<string, PayloadType>;
  readonly questions: ReadonlyMap<string, PayloadType>;
  readonly queryHandlers: ReadonlyMap<string, Handler<unknown, unknown>>;
  readonly requestHandlers: ReadonlyMap<string, Handler<unknown, readonly InfoEvent[]>>;
  readonly jobsWithoutSession: ReadonlyMap<string, JobShortcut<unknown, unknown>>;
  readonly hooks: readonly SupervisorHooks[];
  readonly contributions: readonly Contribution[];
  readonly entryReaders: readonly EntryReader[];
}
