/** What a feature declares for a session process, and what the core gives it there. */
import type { AgentSession, BashOperations, SessionManager, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import { choicesSchema } from "../../protocol/choices.ts";
import type {
  Contract,
  Contribution,
  HandlerTable,
  InputOf,
  JobTable,
  JobType,
  QueryType,
  ResultOf,
} from "../../protocol/contract.ts";
import type { JobFile } from "../../protocol/core-contract.ts";
import type { Decision, Question } from "../../protocol/dialogs.ts";
import type { InfoEvent } from "../../protocol/events.ts";
import type { Origin, Submit, ThreadSetup } from "../../protocol/frames.ts";
import { ChildTracker } from "../session/child-tracker.ts";
import type { Ask } from "../session/dialogs.ts";
import type { FeatureCall, FullChoice, MachineConfig } from "../session/ipc.ts";
import type { ActivitySignal, WantedSession } from "../session/pi-adapter.ts";
import type { EntryReader, SessionEntry } from "../session/recorded-events.ts";
import type { WorktreeStart } from "../workspace/record.ts";
import { Workspace } from "../workspace/workspace.ts";

/** Content whose secrets its maker has hidden, because that takes knowledge of its format. */
export interface FilteredContent {
  readonly content: string | Buffer | AsyncIterable<string | Buffer>;
  /** It is called when all of the content has been read. */
  hasHidden(): boolean;
}

export type FileContent = string | Buffer | FilteredContent;

/** What a session process has, whether or not it has a thread. */
export interface ProcessContext extends Omit<MachineConfig, "plugin"> {
  readonly features: SessionFeatures;
  readonly children: ChildTracker;
  /** Reaches the `calls` of the features in the supervisor: see `remoteCalls`. A process with no thread cannot use it. */
  readonly callSupervisor: FeatureCall;
}

/** What both a job and a hook get of the thread's session. */
export interface SessionScope extends ProcessContext {
  readonly session: AgentSession;
  /** The thread's record and folder. */
  readonly workspace: Workspace;
  /** Runs a command where pi's bash tool would. */
  readonly shell: BashOperations;
  /** Sends an event to the Thread: see `createEvent`. */
  readonly inform: (event: InfoEvent) => void;
}

/** A tool, an extension's command or a job that is about to run a command or write in the thread's folder. */
export interface FolderUser {
  /** Aborts when someone stops it. */
  readonly signal: AbortSignal | undefined;
  /** It is pi. A person may then be asked about what holds it up, and Stop ends that too. */
  readonly isPi: boolean;
  /** Shows what it waits for. */
  show(step: ActivitySignal): void;
}

/** All hooks of one session get the same object, so `oncePer` can keep state for it. */
export interface OpenSession extends SessionScope {
  readonly ask: Ask;
  /** Does nothing if the thread has had the same warning before. */
  readonly warnOnce: (cause: string) => void;
}

export interface JobContext extends SessionScope {
  /** The id of the job's message. */
  readonly id: string;
  /** Aborts when someone stops the thread. */
  readonly signal: AbortSignal;
  /**
   * Sends a file with the result, which must contain the returned value. A job can send one file. Secrets are hidden in
   * text, and a binary file is sent as it is.
   */
  readonly uploadFile: (name: string, content: FileContent) => Promise<JobFile>;
  /** Asks in the thread. The question is withdrawn when someone stops the thread. */
  readonly ask: (question: Question) => Promise<Decision | null>;
  /** Shows the end of `output` in a side task's receipt. */
  readonly showOutput: (output: string) => void;
}

/**
 * Carries out one job. Return text whole: on the way to the edge, secrets are hidden in it, and it is then shortened
 * to the limits of the result's schema. If the handler throws, the job fails and its receipt shows the error's message.
 */
export type JobHandler<Type extends JobType> = (
  input: InputOf<Type>,
  context: JobContext,
) => ResultOf<Type> | Promise<ResultOf<Type>>;

export type QueryPlace = Pick<WorkspaceRecord, "project" | "folder" | "worktree">;

export interface QueryContext extends ProcessContext {
  readonly threadId: string;
  /** The thread's open session, or else a temporary one with a copy of its history. */
  readonly loadSession: () => Promise<AgentSession>;
  /** The thread's folder, or the folder that a new thread would get. */
  readonly findPlace: () => QueryPlace;
}

/** An autocomplete returns all of its choices. The supervisor caches them, and picks those that match what was typed. */
type SessionQueryHandler<Type extends QueryType> = (
  input: InputOf<Type>,
  context: QueryContext,
) => Promise<Type["result"] extends typeof choicesSchema ? readonly FullChoice[] : ResultOf<Type>>;

/** A history from which a new thread starts, with the record that the thread gets. */
export interface History {
  readonly record: WorkspaceRecord;
  readonly entries: readonly SessionEntry[];
}

/** A thread whose first message is about to open its first session. */
export interface NewThread {
  readonly threadId: string;
  readonly setup: ThreadSetup;
  readonly message: WantedSession;
  /** The record that the thread gets unless a feature returns another. */
  readonly record: WorkspaceRecord;
  readonly warn: (cause: string) => void;
}

/** One step before a prompt. It returns undefined if it has nothing to wait for, so that pi gets the prompt in the same tick. */
type PromptStep = (
  session: OpenSession,
  prompt: Pick<Submit, "id" | "text" | "isInvocation">,
) => Promise<void> | undefined;

/** The hooks of different features are called in no particular order, and `onOpen`, `beforeWrite` and `afterWrites` concurrently. */
interface SessionHooks {
  /** Returns the history that `origin` names, or undefined if that is not this feature's kind of origin. */
  findHistory?(context: ProcessContext, threadId: string, setup: ThreadSetup, origin: Origin): History | undefined;
  /** Returns a new thread's record, if its first message says where it starts. If this throws, the message fails with that cause. */
  placeThread?(context: ProcessContext, thread: NewThread): Promise<WorkspaceRecord | undefined>;
  /** A worktree is about to be created at its base. Returns another start, whose commit must be in the object store. */
  chooseStart?(workspace: Workspace): Promise<WorktreeStart | undefined>;
  /**
   * A worktree is about to be created. A feature can put one in its place that has files and a git folder already. It then
   * returns the function that brings those to the worktree's start, in the sandbox. If that fails, it is created anew.
   */
  supplyWorktree?(workspace: Workspace): Promise<(() => Promise<void>) | undefined>;
  /** git has checked out a new worktree. If this fails or is interrupted, the worktree is created again. */
  onWorktreeCreated?(workspace: Workspace): Promise<void>;
  /** A paragraph for pi's system prompt, or "" for none. */
  systemPrompt?(workspace: Workspace): string;
  /** The tools that the feature gives the model. */
  tools?(
    context: ProcessContext & { readonly workspace: Workspace; readonly sessionManager: SessionManager },
  ): ToolDefinition[];
  /** The names of the feature's tools that neither write nor run anything, and so need no approval and no `beforeWrite`. */
  readonly readOnlyTools?: readonly string[];
  /** The session has opened, and neither its extensions nor any message have started. Subscribe to pi's events here. */
  onOpen?(session: OpenSession): void | Promise<void>;
  /** The steps that precede each prompt, in order. If the message is taken back during one, the rest are left out. */
  readonly beforePrompt?: readonly PromptStep[];
  /**
   * Returns paragraphs to follow a message that is not an invocation, or undefined at once if there are none. `ownText` is
   * what its author wrote. If this throws, the message fails with that cause.
   */
  addToPrompt?(
    session: OpenSession,
    prompt: Pick<Submit, "from"> & { readonly ownText: string },
  ): Promise<string> | undefined;
  /** Resolves when the folder is ready for `user`. It precedes `beforeWrite`. */
  whenFolderReady?(session: OpenSession, user: FolderUser): Promise<void>;
  /** The session is closing, or its unattended run has ended. Work that the feature does beside the runs must end. */
  onUnused?(session: OpenSession): Promise<void>;
  /** A tool or an extension's command is about to run, and can write. `file` is given if nothing else can be written. */
  beforeWrite?(session: OpenSession, file: string | undefined): Promise<void>;
  /** A run, a command or a job has ended, or the session is closing. pi writes nothing until the next `beforeWrite`. */
  afterWrites?(session: OpenSession): Promise<void>;
  /** Turns the feature's entries of the session file into events. The feature's part in the supervisor must list the same one. */
  readonly entryReader?: EntryReader;
  /** The functions that the feature's part in the supervisor can call. It is called once in each process. */
  calls?(context: ProcessContext & { readonly currentWorkspace: () => Workspace | null }): object;
  readonly contributions?: readonly Contribution[];
}

type SessionHandlers<Own extends Contract> = HandlerTable<
  "jobs",
  { readonly [Name in keyof Own["jobs"]]: JobHandler<Own["jobs"][Name]> }
> &
  HandlerTable<
    "queries",
    {
      readonly [
        Name in keyof Own["queries"] as Own["queries"][Name]["answeredBy"] extends "supervisor" ? never : Name
      ]: SessionQueryHandler<Own["queries"][Name]>;
    }
  >;

/** A handler whose input has been checked against its own schema. */
type Handler<Context> = (input: unknown, context: Context) => unknown;

/** An entry of features/session.ts. A feature with no code in a session process lists only its contract. */
export interface SessionFeature<Own extends Contract = Contract> {
  readonly contract: Own;
  readonly parts?: SessionHooks & {
    readonly jobs?: Readonly<Record<string, Handler<JobContext>>>;
    readonly queries?: Readonly<Record<string, Handler<QueryContext>>>;
  };
}

/** It is a type error to leave out the handler of a job, or of a query that the supervisor does not answer. */
export function defineSessionFeature<Own extends Contract>(
  contract: Own,
  parts: SessionHooks & SessionHandlers<NoInfer<Own>>,
): Required<SessionFeature<Own>> {
  // The runners check each input against the schema from which its handler's type comes.
  return { contract, parts: parts as Required<SessionFeature>["parts"] };
}

/** Makes it a type error to list only the contract of a feature that needs handlers. */
export type CompleteSessionList<List extends Readonly<Record<keyof List, SessionFeature>>> = {
  readonly [Name in keyof List]: Record<never, never> extends SessionHandlers<List[Name]["contract"]>
    ? SessionFeature
    : Required<SessionFeature>;
};

/** All that the features and the core have declared for a session process. */
export interface SessionFeatures {
  readonly jobs: JobTable;
  readonly queries: ReadonlyMap<string, QueryType>;
  readonly jobHandlers: ReadonlyMap<string, Handler<JobContext>>;
  readonly queryHandlers: ReadonlyMap<string, Handler<QueryContext>>;
  readonly hooks: readonly SessionHooks[];
  readonly contributions: readonly Contribution[];
  readonly entryReaders: readonly EntryReader[];
  /** The tools that neither write nor run anything. */
  readonly readOnlyTools: readonly string[];
}

/** Calls every feature's `whenFolderReady`. */
export async function waitForFolder(session: OpenSession, user: FolderUser): Promise<void> {
  await Promise.all(session.features.hooks.map(async (hook) => hook.whenFolderReady?.(session, user)));
}
